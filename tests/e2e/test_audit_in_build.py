"""The audit at the end of a build."""
# ruff: noqa: F811

from gpu_lab import fatbin, put, with_sections
from registry_lab import lab, registries  # noqa: F401
from stack_lab import python_project


def test_an_error_stops_the_push_and_keeps_the_image(lab, slipway):
    front = lab.front("open", "http")
    name = f"{front.host}/{lab.repository}:1"
    with_sections(slipway.context / "libold.so", nv_fatbin=fatbin("sm_70"))
    text, flags = "FROM base\nCOPY libold.so /\n", ["--push", "-t", name, "--audit=h100"]
    for _ in ("computed", "remembered"):
        assert "libold has no code for sm_90" in slipway.fail(text, *flags)
    assert not [request for request in front.log if request.line.startswith(("PUT", "PATCH"))]
    assert name in slipway("images").stdout

    waivers = put(slipway.folder / "w.toml", '[[waive]]\nrule = "MissingCode"\nreason = "never loaded"\n')
    slipway(*slipway.build_args(text, *flags, f"--waivers={waivers}"))
    assert lab.fetch(front, f"{lab.repository}:1").digest


def test_a_stack_fails_for_a_gap_unless_it_declares_it(stack):
    files = python_project("kernels")
    files["setup.py"] = "import setuptools\nsetuptools.setup(packages=['k'], package_data={'k': ['*.fatbin']})\n"
    stack.put(files | {"k/__init__.py": "", "k/code.fatbin": fatbin("sm_80")}, "kernels")
    text = 'gpus = ["a100", "h100"]\n[components]\nkernels = {{ path = "kernels"{} }}\n'
    stack.write(text.format(""))
    assert "kernels has no code for sm_90" in stack.fail()
    stack.write(text.format(', gpus = ["a100"]'))
    stack.build()
    assert "DeclaredGap" in stack.slipway("audit", "--gpu=h100", stack.name).stdout
