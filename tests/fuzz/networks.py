"""Tiny ONNX networks that reach each convolution routine, attention and the rewriting passes.

Their weights are folded from a few bytes, so that mutations land on structure and shapes.
"""

from onnx import parser


def filled(name, dims, value="float[1] {0.25}"):
    return f"""{name}_dims = Constant<value_ints = {dims}>()
      {name} = ConstantOfShape<value = {value}>({name}_dims)"""


def quantized(name, source):
    return f"""{name}_8 = QuantizeLinear({source}, scale, zero)
      {name} = DequantizeLinear({name}_8, scale, zero)"""


BYTES = "int8[1] {3}"
QUANTIZATION = "float scale = {0.5}, uint8 zero = {9}"

GRAPHS = {
    "winograd": f"""(float[n, 16, 12, 12] x) => (float y) {{
      {filled("w", [16, 16, 3, 3])}
      {filled("b", [16])}
      c = Conv<pads = [1, 1, 1, 1], dilations = [1, 1], strides = [1, 1]>(x, w, b)
      s = Add(c, x)
      y = Relu(s)
    }}""",
    "dilated_line": f"""(float[1, 16, 90] x) => (float y) {{
      {filled("w", [24, 16, 7])}
      c = Conv<pads = [6, 6], dilations = [2]>(x, w)
      y = LeakyRelu(c)
    }}""",
    "long_filter": f"""(float[1, 12, 70] x) => (float y) <float[3] scales = {{1, 1, 2}}> {{
      {filled("w", [16, 12, 11])}
      {filled("p", [5, 16, 1])}
      c = Conv<pads = [5, 5], dilations = [1]>(x, w)
      u = Resize<mode = "linear">(c, , scales)
      y = Conv(u, p)
    }}""",
    "pairs": f"""(float[1, 24, 5, 5] x) => (float y)
      <float first = {{0}}, float end = {{8832}}, float step = {{1}}, int64[4] dims = {{92, 24, 2, 2}}> {{
      counts = Range(first, end, step)
      squares = Mul(counts, counts)
      irregular = Sin(squares)
      w = Reshape(irregular, dims)
      shifted = Cos(x)
      y = Conv<pads = [0, 0, 0, 0], strides = [1, 1], group = 1>(shifted, w)
    }}""",
    "rounded_attention": f"""(float[1, 25, 3] q) => (uint8 y) <int64 diagonal = {{200}}> {{
      {filled("k", [1, 3, 259])}
      {filled("v", [1, 259, 5])}
      {filled("hidden", [25, 259], "float[1] {-3e38}")}
      mask = Trilu(hidden, diagonal)
      s = MatMul(q, k)
      m = Add(s, mask)
      a = Softmax(m)
      r = MatMul(a, v)
      y, scale, zero = DynamicQuantizeLinear(r)
    }}""",
    "mobile": f"""(float[1, 3, 12, 11] x) => (float y) <float low = {{0}}, float high = {{6}}> {{
      {filled("w", [8, 3, 3, 3])}
      {filled("d", [8, 1, 3, 3])}
      {filled("b", [8])}
      {filled("m", [8, 5])}
      c = Conv<strides = [2, 2], pads = [0, 0, 1, 1]>(x, w)
      n = BatchNormalization(c, b, b, b, b)
      r = Clip(n, low, high)
      e = Conv<group = 8, pads = [1, 1, 1, 1], strides = [1, 1], dilations = [1, 1]>(r, d, b)
      g = Sigmoid(e)
      h = Mul(e, g)
      p = GlobalAveragePool(h)
      f = Flatten(p)
      l = Gemm(f, m)
      y = Softmax(l)
    }}""",
    "sparse": f"""(float[1, 32, 8, 8] x) => (float y) <int64[4] dims = {{32, 32, 1, 1}}> {{
      {filled("square", [32, 32])}
      diagonal = EyeLike(square)
      w = Reshape(diagonal, dims)
      y = Conv(x, w)
    }}""",
    "decoder": f"""(float[1, 4, 6, 5] x) => (float y) <float[4] scales = {{1, 1, 2, 2}}> {{
      {filled("w", [4, 3, 3, 3])}
      t = ConvTranspose<strides = [2, 2], pads = [1, 1, 1, 1], output_padding = [1, 1], group = 2>(x, w)
      u = Resize<mode = "linear">(x, , scales)
      j = Concat<axis = 1>(t, u)
      p = MaxPool<kernel_shape = [3, 3], strides = [2, 1], pads = [1, 1, 1, 1]>(j)
      a, b = Split<axis = 1, num_outputs = 2>(p)
      y = Add(a, b)
    }}""",
    "quantized": f"""(float[1, 8, 7, 7] x) => (float y) <{QUANTIZATION}> {{
      {filled("w8", [16, 8, 3, 3], BYTES)}
      {filled("d8", [16, 1, 3, 3], BYTES)}
      w = DequantizeLinear(w8, scale)
      d = DequantizeLinear(d8, scale)
      {quantized("a", "x")}
      c = Conv<pads = [1, 1, 1, 1], strides = [1, 1], dilations = [1, 1]>(a, w)
      {quantized("b", "c")}
      e = Conv<group = 16, pads = [1, 1, 1, 1], strides = [2, 2], dilations = [1, 1]>(b, d)
      {quantized("f", "e")}
      p = MaxPool<kernel_shape = [2, 2]>(f)
      {quantized("y", "p")}
    }}""",
    "dynamic_quantized": f"""(float[n, 5, 24] x) => (float y) <float scale = {{0.5}}> {{
      {filled("w", [24, 12], BYTES)}
      q, s, z = DynamicQuantizeLinear(x)
      p = MatMulInteger(q, w, z)
      f = Cast<to = 1>(p)
      both = Mul(s, scale)
      y = Mul(f, both)
    }}""",
    "attention": f"""(float[1, n, 16] x, float[1, 2, t, 8] past) => (float y, float keys)
      <int64[4] heads = {{0, 0, 2, 8}}, int64[3] merged = {{0, 0, 16}}, float root = {{2.8}}> {{
      {filled("w", [16, 16])}
      p = MatMul(x, w)
      h = Reshape(p, heads)
      q = Transpose<perm = [0, 2, 1, 3]>(h)
      keys = Concat<axis = 2>(past, q)
      k = Transpose<perm = [0, 1, 3, 2]>(keys)
      s = MatMul(q, k)
      d = Div(s, root)
      a = Softmax(d)
      v = MatMul(a, keys)
      u = Transpose<perm = [0, 2, 1, 3]>(v)
      y = Reshape(u, merged)
    }}""",
    "feed_forward": f"""(int64[1, n] ids) => (float y)
      <int64[1] last = {{-1}}, float two = {{2}}, float tiny = {{1e-5}}, float root = {{1.4142135}},
       float one = {{1}}, float half = {{0.5}}> {{
      {filled("table", [20, 16])}
      {filled("b", [16])}
      x = Gather(table, ids)
      mean = ReduceMean(x, last)
      centred = Sub(x, mean)
      squares = Pow(centred, two)
      variance = ReduceMean(squares, last)
      safe = Add(variance, tiny)
      deviation = Sqrt(safe)
      normal = Div(centred, deviation)
      scaled = Mul(normal, b)
      h = Add(scaled, b)
      d = Div(h, root)
      e = Erf(d)
      p = Add(e, one)
      m = Mul(h, p)
      g = Mul(m, half)
      t = Transpose(table)
      y = MatMul(g, t)
    }}""",
    "loop": """(float[n, 3] x) => (float y, float all) <int64 turns = {3}, bool yes = {1}> {
      y, all = Loop<body = body (int64 i, bool go, float[n, 3] a) => (bool on, float b, float c) {
        on = Identity(go)
        b = Add(a, x)
        c = Neg(b)
      }>(turns, yes, x)
    }""",
}

NETWORKS = {
    name: parser.parse_model(f'<ir_version: 10, opset_import: ["": 21]> g {graph}')
    for name, graph in GRAPHS.items()
}
