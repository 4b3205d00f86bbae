// An AudioWorklet that runs a case while it renders, and reports whether the outputs were right.
import { loadModelSync } from '../../dist/index.js';
import { checkOutputs } from '../support/compare.js';

class Detector extends AudioWorkletProcessor {
  constructor({ processorOptions }) {
    super();
    this.options = processorOptions;
  }

  process() {
    const { wasm, testCase } = this.options;
    try {
      const model = loadModelSync(testCase.bytes, { wasm });
      checkOutputs(model.runSync(testCase.feeds), testCase);
      model.dispose();
      this.port.postMessage('right');
    } catch (error) {
      this.port.postMessage(String(error));
    }
    return false;
  }
}

registerProcessor('detector', Detector);
