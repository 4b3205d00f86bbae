const { loadModel } = require('lanewise');
const { detect } = require('./detect.js');

detect(loadModel, 'public/model.tflite', JSON.parse(process.argv[2])).then((result) =>
  console.log(JSON.stringify(result)),
);
