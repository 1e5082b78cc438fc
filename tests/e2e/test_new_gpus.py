"""GPUs that Slipway's table lacks, and AMD's generic targets, in stacks and in the audit."""

import json
import struct

from gpu_lab import bundle, fatbin, msgpack, put, with_sections


def audit(slipway, *flags, status=0):
    return json.loads(slipway("audit", "--format=json", *flags, slipway.context, status=status).stdout)


def verdicts(report, name):
    return [row["verdict"] for row in report["coverage"] if row["path"].endswith(name)]


def test_a_stack_passes_an_unknown_target_on_with_a_warning(slipway):
    slipway.write("lib/CMakeLists.txt")
    stack = 'base = {{ bootstrap = "bookworm" }}\ngpus = {}\ncomponents.lib.path = "lib"\n'
    for gpus, variable, warned_of in [
        (["sm_100f", "sm_130"], "10.0;13.0", ["sm_130"]),
        (["gfx12-5-generic", "gfx1400"], "gfx12-5-generic;gfx1400", ["gfx1400"]),
    ]:
        slipway.write("stack.toml", stack.format(json.dumps(gpus)))
        result = slipway("render", slipway.context)
        assert variable in result.stdout
        assert " ".join(gpus) in result.stdout
        assert [gpu for gpu in gpus if f"warning: {gpu} is not a GPU" in result.stderr] == warned_of

    slipway.write("stack.toml", stack.format('["mi30x"]'))
    assert "did you mean" in slipway("render", slipway.context, status=2).stderr


def test_the_audit_judges_unknown_nvidia_targets(slipway):
    with_sections(slipway.context / "new.so", nv_fatbin=fatbin("sm_80", "sm_130"))
    assert audit(slipway)["supported_gpus"] == ["sm_80", "sm_86", "sm_88", "sm_89", "sm_130"]
    report = audit(slipway, "--gpus=sm_131,orin,sm_140", status=1)
    assert verdicts(report, "new.so") == ["native", "unknown", "missing"]
    assert [one["severity"] for one in report["findings"] if one["rule"] == "UnknownGpu"] == ["warning"] * 2

    result = slipway(*slipway.build_args("FROM base\nCOPY new.so /opt/\n", "--audit=sm_130", "--progress=plain"))
    assert "sm_130 is not a GPU" in result.stderr


def test_the_audit_finds_generic_and_unknown_amd_code(slipway):
    with_sections(slipway.context / "generic.so", hip_fatbin=bundle("gfx11-7-generic"))
    header = struct.pack("<4sBBBBB7xHHI24xI12x", b"\x7fELF", 2, 1, 1, 64, 4, 3, 224, 1, 0x0100005B)
    slipway.write("kernel.hsaco", header)
    reference = {"kernel_name": "k.so", "kpack_search_paths": [".kpack/k_@GFXARCH@.kpack"]}
    with_sections(slipway.context / "k.so", rocm_kpack_ref=msgpack(reference))
    index = {"gfx_arches": ["gfx1400"], "toc": {"k.so#0": {"gfx1400": 0}}}
    put(slipway.context / ".kpack/k_gfx1400.kpack", b"KPAK" + struct.pack("<IQ", 1, 16) + msgpack(index))

    report = audit(slipway, "--gpu=gfx1171,gfx11-7-generic,gfx1250,gfx1400", status=None)
    assert verdicts(report, "generic.so") == ["native", "native", "missing", "missing"]
    assert verdicts(report, "kernel.hsaco") == ["missing", "missing", "native", "missing"]
    assert verdicts(report, "k.so") == ["missing", "missing", "missing", "native"]
