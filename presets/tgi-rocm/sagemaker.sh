#!/bin/sh
# SageMaker starts a container with the argument "serve", and describes the model in variables of its own.
[ "${1:-}" != serve ] || shift
set -- --model-id "${HF_MODEL_ID:?name a model on the Hugging Face Hub, or /opt/ml/model}" "$@"
[ -z "${HF_MODEL_REVISION:-}" ] || set -- "$@" --revision "$HF_MODEL_REVISION"
[ -z "${HF_MODEL_QUANTIZE:-}" ] || set -- "$@" --quantize "$HF_MODEL_QUANTIZE"
[ -z "${SM_NUM_GPUS:-}" ] || set -- "$@" --num-shard "$SM_NUM_GPUS"
[ "${HF_MODEL_TRUST_REMOTE_CODE:-}" != true ] || set -- "$@" --trust-remote-code
exec tgi-serve --port "${SAGEMAKER_BIND_TO_PORT:-$PORT}" "$@"
