"""Usage: oracle.py MODEL. Prints LiteRT's scores for the input that app/detect.js makes."""

import json
import sys

import numpy as np
from ai_edge_litert.interpreter import Interpreter

interpreter = Interpreter(sys.argv[1])
interpreter.allocate_tensors()
[pixels] = interpreter.get_input_details()
values = np.arange(np.prod(pixels["shape"])) % 251 / 125 - 1
interpreter.set_tensor(pixels["index"], values.astype(np.float32).reshape(pixels["shape"]))
interpreter.invoke()
[scores] = [port for port in interpreter.get_output_details() if port["name"] == "classificators"]
print(json.dumps(interpreter.get_tensor(scores["index"]).ravel().tolist()))
