// lanewise/ort: the interface of onnxruntime-web, on this runtime.
import { Tensor } from '../tensor.ts';
import { env } from './env.ts';
import { InferenceSession } from './session.ts';

export { env, InferenceSession, Tensor };

/** For `import ort from 'onnxruntime-web'`. */
export default { env, InferenceSession, Tensor };
