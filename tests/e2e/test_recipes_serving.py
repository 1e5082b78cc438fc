"""The recipes of vLLM, Text Generation Inference and JAX, and their presets, built from stand-ins."""

import shutil

from serving_lab import TUNED_OPERATORS, serve_bazel, serve_conda_tools, serve_tools_of_tgi
from standin_lab import make_wheel

TWO = ["gfx90a", "gfx942"]
SIX = sorted(["sm_75", "sm_80", "sm_86", "sm_90", "sm_100", "sm_120"])
ROCM = 'base = "rocm/dev-ubuntu-24.04:7.1"\npython = "3.12"\ngpus = ["mi300x"]\n'
CUDA = 'base = "nvidia/cuda:13.0.0-devel-ubuntu24.04"\npython = "3.12"\ngpus = ["a100", "h100"]\n'


def test_tgi_rocm(rehearsal):
    serve_tools_of_tgi(rehearsal)
    stack = rehearsal.preset("tgi-rocm")
    image = stack.build()
    for library in ("vllm/_C", "flash_attn/kernels", "custom_kernels/*", "exllama_kernels/*", "exllamav2_kernels/*"):
        assert image.targets(f"$SITE/{library}.so") == TWO
    assert image.targets("/opt/rocm/lib/librccl.so") == image.targets("/opt/rocm/lib/libhipblaslt.so") == TWO
    python = image.manifest()["python_packages"]
    assert {"text-generation-server", "exllamav2-kernels", "triton", "amdsmi", "peft", "outlines"} <= set(python)
    assert python["transformers"] == "4.40.2"
    assert python["sympy"] == "1.13.1"
    assert not {"grpcio-tools", "cmake", "mkl-static"} & set(python)
    assert not {"libssl-dev", "rocblas-dev"} & image.packages()
    assert image.shell(f"cat {image.env['PYTORCH_TUNABLEOP_FILENAME'] % 7}") == TUNED_OPERATORS.decode()
    assert image.shell("ls /usr/local/bin | grep -c text-generation; test ! -e /opt/tools") == "3\n"
    assert image.run() == "launcher --json-output\n"

    sagemaker = stack.build("sagemaker")
    assert sagemaker.manifest()["python_packages"] == python
    assert sagemaker.env == image.env | {"PORT": "8080"}
    model = ["-e", "HF_MODEL_ID=org/model", "-e", "SM_NUM_GPUS=4", "-e", "HF_MODEL_QUANTIZE=gptq"]
    started = rehearsal.slipway("run", *model, sagemaker.name, "serve").stdout
    assert started == "launcher --port 8080 --model-id org/model --quantize gptq --num-shard 4\n"
    assert "HF_MODEL_ID" in rehearsal.slipway("run", sagemaker.name, "serve", status=2).stderr


def test_vllm_triton_ubi(rehearsal):
    stack = rehearsal.preset("vllm-triton-ubi")
    runtime = stack.build("runtime")
    for library in ("torch/lib/libtorch_hip", "torchvision/_C", "vllm/_C", "flash_attn/kernels"):
        assert runtime.targets(f"$SITE/{library}.so") == TWO
    python = runtime.manifest()["python_packages"]
    assert {"vllm": "0.8.1", "torch": "2.13.0+built", "triton-dejavu": "0.7.1"}.items() <= python.items()
    assert {"boto3", "smac", "amdsmi"} <= set(python)
    assert (python["xgrammar"], python["sympy"]) == ("0.1.17", "1.13.1")
    assert "word2number" not in (stack.folder / "stack.lock").read_text()
    assert not {"xformers", "lm-eval"} & set(python)
    assert runtime.shell("python -c 'import ibm_triton_lib'; ls -A /workspace") == ""
    assert runtime.shell("cat /etc/yum.repos.d/* | grep -c ^gpgcheck=1") == "2\n"
    assert "rocm-llvm" in runtime.packages()
    assert "rocm-hip-sdk" not in runtime.packages()

    benchmark = stack.build("benchmark")
    assert python.items() <= benchmark.manifest()["python_packages"].items()
    script = "import lm_eval, third_party.kernels, os; print(*sorted(os.listdir()))"
    assert benchmark.run("-Bc", script) == "ShareGPT_V3_unfiltered_cleaned_split.json benchmarks third_party\n"
    assert list(benchmark.config["ExposedPorts"]) == ["5679/tcp"]
    assert benchmark.env["TRITON_DEJAVU_STORAGE"] == "/storage"


def test_vllm_for_cuda_from_a_local_tree_without_history(rehearsal):
    components = 'components = { pytorch.wheel = "2.11.0", vllm = { path = "vllm", relax = ["xgrammar"] } }'
    stack = rehearsal.stack(CUDA + components)
    upstream = rehearsal.upstreams.repositories["https://github.com/vllm-project/vllm"].folder
    shutil.copytree(upstream, stack.folder / "vllm", ignore=shutil.ignore_patterns(".git"))
    image = stack.build()
    assert image.targets("$SITE/vllm/_C.so") == ["sm_80", "sm_90"]
    python = image.manifest()["python_packages"]
    assert "xformers" in python
    assert "boto3" not in python


def test_jax_cuda(rehearsal):
    serve_conda_tools(rehearsal)
    stack = rehearsal.preset("jax-cuda")
    final = stack.build("final")
    assert final.targets("$SITE/jax_cuda13_plugin/*.so") == final.targets("$SITE/transformer_engine/*.so") == SIX
    where = "import flax, jax; print(flax.__path__[0], jax.__path__[0])"
    assert final.run("python3", "-c", where) == "/opt/src/flax/flax /opt/src/jax/jax\n"
    assert final.run("hlo_runner_main") == "hlo_runner_main\n"
    assert final.shell("test -e $SITE/py_hlo_multihost_runner.so; ls /opt/src") == "flax\njax\n"
    assert final.shell("find /opt -name xla -o -name 'bazel-*'") == ""
    assert final.env["XLA_FLAGS"] == "--xla_gpu_enable_latency_hiding_scheduler=true"
    python = final.manifest()["python_packages"]
    assert "kubernetes" in python
    assert "torch" not in python

    mealkit = stack.build("mealkit")
    assert not {"jax", "kubernetes"} & set(mealkit.manifest()["python_packages"])
    wheels = {name.split("-")[0] for name in mealkit.shell("ls /opt/wheels").split()}
    assert {"jax", "jaxlib", "jax_cuda13_pjrt", "transformer_engine", "flax", "requirements.txt"} <= wheels
    listed = mealkit.shell("ls -d /opt/jax/jax /opt/xla/xla; cat /opt/pip-tools.d/*.in")
    assert "file:///opt/wheels/jaxlib-0.12.1" in listed
    assert "\nkubernetes==" in listed


def test_jax_and_transformer_engine_for_rocm(rehearsal, tmp_path):
    serve_conda_tools(rehearsal)
    components = '[components]\ntransformer-engine.ref = "v2.21"\njax.ref = "jax-v0.12.1"\n'
    # The channel lacks this Bazel, so the recipe downloads the one that the source names.
    components += f'jax.tools.conda = ["bazel=1.0?"]\njax.env.BAZEL_RELEASES = "{serve_bazel(tmp_path)}"'
    image = rehearsal.stack(ROCM + components).build()
    assert image.targets("$SITE/jax_rocm7_plugin/*.so") == image.targets("$SITE/transformer_engine/*.so") == ["gfx942"]


def test_condas_records_are_the_same_in_every_build(rehearsal):
    serve_conda_tools(rehearsal)

    def record_after_installing(packages):
        component = f"""
            [components.records]
            path = "."
            tools.conda = {packages}
            build = 'cp /opt/tools/conda-meta/libprotobuf-*.json "$OUT/files/record.json"'
        """
        return rehearsal.stack(ROCM + component).build().shell("cat /record.json")

    first = record_after_installing('["libprotobuf"]')
    assert "extracted_package_dir" in first
    assert record_after_installing('["libprotobuf", "bazel"]') == first


def test_the_wheel_of_jax_keeps_its_jaxlib(rehearsal):
    rehearsal.index.add(*make_wheel("jax", "0.11.0", ("jaxlib",)))
    stack = rehearsal.stack(CUDA + '[components]\njax = { wheel = "0.11.0" }')
    rehearsal.slipway("lock", stack.folder)
    assert 'name = "jaxlib"' in (stack.folder / "stack.lock").read_text()
