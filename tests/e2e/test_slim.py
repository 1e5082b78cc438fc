"""--slim on files that are laid out by hand. test_slim_judges.py has real compilers and package managers."""

import base64
import csv
import hashlib
import json
import struct
import tarfile

import pytest
from gpu_lab import bundle, distribution, fatbin, msgpack, put, with_sections
from harness import Image, entry, symlink, write_layout

SITE = "usr/lib/python3.12/site-packages"
ROCBLAS = "opt/rocm/lib/rocblas/library"
COPY_ALL = "FROM base\nCOPY . /\n"


def record_of(image):
    return json.loads(image.text("usr/share/slipway/slim.json"))


def dropped(image):
    return {file["path"]: sorted(file["dropped"]) for file in record_of(image)["files"]}


def export(slipway, source, *flags):
    slipway.builds += 1
    layout = slipway.folder / f"image{slipway.builds}"
    return Image(layout, slipway("export", f"oci:{source}", f"-otype=oci,tar=false,dest={layout}", *flags))


def library_bytes(slipway, **sections):
    return with_sections(slipway.folder / "lib.so", **sections).read_bytes()


def put_rocblas(slipway, *gpus):
    slipway.write(f"{ROCBLAS}/TensileLibrary_Type_SS_fallback.dat", "for all")
    for number, gpu in enumerate(gpus):
        slipway.write(f"{ROCBLAS}/TensileLibrary_lazy_{gpu}.dat", "index")
        slipway.write(f"{ROCBLAS}/TensileLibrary_Type_SS_{gpu}.co", "kernels" * (number + 1))


def gpus_in(folder):
    return sorted({path.stem.split("_")[-1] for path in folder.glob("*gfx*")})


@pytest.mark.parametrize(
    ("gpus", "kept"),
    [
        ("h100", "compute_75 sm_90 sm_90a compute_90"),
        ("l40", "compute_75 sm_80 sm_86"),
        ("sm_103", "compute_75 compute_90 sm_100 sm_100f compute_100f"),
        ("a100,sm_120", "compute_75 sm_80 compute_90 sm_120"),
    ],
)
def test_a_fatbin_keeps_all_that_the_gpus_can_use(slipway, gpus, kept):
    targets = "sm_75 compute_75 sm_80 sm_86 sm_90 sm_90a compute_90 sm_100 sm_100a sm_100f compute_100f sm_120"
    whole = fatbin(*targets.split())
    original = with_sections(slipway.context / "k.so", nv_fatbin=whole + fatbin("sm_75", "compute_75")).read_bytes()

    slimmed = (slipway.build(COPY_ALL, f"--slim={gpus}").root / "k.so").read_bytes()
    first = fatbin(*kept.split()).ljust(len(whole), b"\0")
    second = fatbin("compute_75").ljust(len(fatbin("sm_75", "compute_75")), b"\0")
    assert slimmed == original.replace(whole + fatbin("sm_75", "compute_75"), first + second)


@pytest.mark.parametrize(
    ("gpus", "gone"),
    [
        ("mi250", "gfx1030 gfx11-generic gfx1100 gfx942"),
        ("gfx90a:xnack-", "gfx1030 gfx11-generic gfx1100 gfx90a:xnack+ gfx942"),
        ("gfx1101", "gfx1030 gfx1100 gfx90a:xnack+ gfx90a:xnack- gfx942"),
        ("gfx1031,gfx942", "gfx11-generic gfx1100 gfx90a:xnack+ gfx90a:xnack-"),
    ],
)
def test_a_bundle_keeps_modes_generic_targets_and_relatives(slipway, gpus, gone):
    targets = "gfx90a:xnack+ gfx90a:xnack- gfx942 gfx1030 gfx1100 gfx11-generic amdgcnspirv"
    with_sections(slipway.context / "k.so", hip_fatbin=bundle(*targets.split()))
    assert dropped(slipway.build(COPY_ALL, f"--slim={gpus}")) == {"/k.so": gone.split()}


def test_the_gpu_that_the_image_pretends_to_have_stays(slipway):
    with_sections(slipway.context / "k.so", hip_fatbin=bundle("gfx942", "gfx1100", "gfx1103"))
    image = slipway.build(COPY_ALL + "ENV HSA_OVERRIDE_GFX_VERSION=11.0.0\n", "--slim=gfx1103")
    assert dropped(image) == {"/k.so": ["gfx942"]}


def test_what_is_not_fully_understood_stays_as_it_is(slipway):
    unknown_kind = bytearray(fatbin("sm_70", "sm_80", "sm_90"))
    unknown_kind[16] = 0x40
    two = fatbin("sm_80", "sm_90")
    with_sections(slipway.context / "kind.so", nv_fatbin=bytes(unknown_kind))
    with_sections(slipway.context / "garbage.so", nv_fatbin=two + b"garbage!" + two)
    with_sections(slipway.context / "embedded.so", cask_resource=two)
    with_sections(slipway.context / "checksum.so", hip_fatbin=bundle("gfx90a", "gfx942", version=3))
    slipway.write("libstatic.a", b"!<arch>\n" + two)
    slipway.write("short.so", library_bytes(slipway, nv_fatbin=two)[:-100])

    image = slipway.build(COPY_ALL, "--slim=h100,mi300x")
    assert "found nothing to drop" in image.result.stderr
    assert image.digest == slipway.build(COPY_ALL).digest


def test_the_files_of_other_gpus_are_removed(slipway):
    put_rocblas(slipway, "gfx90a", "gfx90a-xnack+", "gfx942", "gfx1100")
    kept = [
        "opt/rocm/share/miopen/db/gfx90a68.kdb",
        "opt/rocm/share/miopen/db/gfx908.tn.model",
        "opt/lib/aotriton.images/amd-gfx90a/a.aks2",
        "opt/lib/aotriton.images/amd-gfx9X/a.aks2",
        "opt/hsa/gfx90a/a.co",
        "opt/elsewhere/notes_gfx942.txt",
    ]
    gone = [
        "opt/rocm/share/miopen/db/gfx942130.kdb",
        "opt/rocm/share/miopen/db/gfx1030_36.HIP.fdb.txt",
        "opt/lib/aotriton.images/amd-gfx11xx/a.aks2",
        "opt/hsa/gfx950/a.co",
    ]
    for path in kept + gone:
        slipway.write(path, "kernels")
    for gpu, paths in (("gfx90a", kept), ("gfx1151", gone)):
        paths.append(f"opt/.kpack/torch_{gpu}.kpack")
        slipway.write(paths[-1], b"KPAK" + struct.pack("<IQ", 1, 16) + msgpack({"gfx_arches": [gpu]}))
    # The name says gfx942, and the content knows better.
    kept.append(f"{ROCBLAS}/Kernels_gfx942.hsaco")
    slipway.write(kept[-1], bundle("gfx90a"))

    image = slipway.build(COPY_ALL, "--slim=gfx90a")
    assert [path for path in kept + gone if (image.root / path).exists()] == kept
    assert len(list((image.root / ROCBLAS).iterdir())) == 6
    assert not [name for layer in range(3) for name in image.layer(layer) if name in gone or ".wh." in name]


def test_a_file_that_a_link_leads_to_stays(slipway):
    put_rocblas(slipway, "gfx1100", "gfx1101", "gfx942")
    for name in ("TensileLibrary_lazy_{}.dat", "TensileLibrary_Type_SS_{}.co"):
        (slipway.context / ROCBLAS / name.format("gfx1103")).symlink_to(name.format("gfx1102"))
        (slipway.context / ROCBLAS / name.format("gfx1102")).symlink_to(name.format("gfx1100"))
    image = slipway.build(COPY_ALL, "--slim=gfx1103")
    assert gpus_in(image.root / ROCBLAS) == ["gfx1100", "gfx1102", "gfx1103"]


def test_missing_code_is_still_reported_as_missing(slipway):
    put_rocblas(slipway, "gfx908", "gfx942")
    with_sections(slipway.context / "libk.so", hip_fatbin=bundle("gfx908", "gfx942"))
    image = slipway.build(COPY_ALL, "--slim=gfx90a")
    assert gpus_in(image.root / ROCBLAS) == ["gfx908"]
    report = slipway("audit", "--gpu=gfx90a", image.layout, status=1).stdout
    assert report.count("has no code for gfx90a; it is for gfx908") == 2
    assert "the image was slimmed for gfx90a" in report


def test_nvidias_libraries_stay_unless_they_are_named(slipway):
    data = library_bytes(slipway, nv_fatbin=fatbin("sm_80", "sm_90"))
    site = slipway.context / SITE
    distribution(site, "nvidia_cublas", "1", files={"odd/kernels.so": ""})
    put(site / "odd/kernels.so", data)
    slipway.write("copy/of/the/same.so", data)
    for number, path in enumerate(["usr/lib/libcudnn-1a2b.so.9", "usr/local/cuda-13.0/bin/tool", "opt/own.so"]):
        slipway.write(path, data + bytes(number + 1))

    image = slipway.build(COPY_ALL, "--slim=h100")
    assert list(dropped(image)) == ["/opt/own.so"]
    assert "in nvidia-cublas, whose licence bars changes" in image.result.stderr

    image = slipway.build(COPY_ALL, "--slim=h100", "--slim-also=nvidia_cublas,libcudnn*", "--slim-also=nvidia-typo")
    assert len(dropped(image)) == 4
    assert list(record_of(image)["left_for_licence"]) == ["tool"]
    assert '"nvidia-typo" matches no package' in image.result.stderr


def test_the_records_of_pip_and_conda_stay_true(slipway):
    files = {"k/a,b.so": library_bytes(slipway, nv_fatbin=fatbin("sm_80", "sm_90")), "k/__init__.py": b"pass"}
    files |= {f"k/hsa/{gpu}/a.co": b"kernels" for gpu in ("gfx942", "gfx950")}
    site = slipway.context / SITE
    distribution(site, "k", "1")

    def row(path, data):
        digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
        return [path, f"sha256={digest}", str(len(data))]

    with (site / "k-1.dist-info/RECORD").open("w") as record:
        csv.writer(record).writerows(row(path, put(site / path, data).read_bytes()) for path, data in files.items())
    listed = [f"lib/python3.12/site-packages/{path}" for path in [*files, "k-1.dist-info/RECORD"]]
    conda = {"name": "k", "version": "1", "files": listed, "paths_data": {"paths": [{"_path": one} for one in listed]}}
    slipway.write("usr/conda-meta/k-1-0.json", json.dumps(conda))

    image = slipway.build(COPY_ALL, "--slim=h100,gfx942")
    del files["k/hsa/gfx950/a.co"]
    rows = list(csv.reader(image.text(f"{SITE}/k-1.dist-info/RECORD").splitlines()))
    assert rows == [row(path, (image.root / SITE / path).read_bytes()) for path in files]

    conda = json.loads(image.text("usr/conda-meta/k-1-0.json"))
    assert conda["files"] == [one for one in listed if "gfx950" not in one]
    hashes = {one["_path"]: one["sha256_in_prefix"] for one in conda["paths_data"]["paths"] if len(one) > 1}
    changed = (listed[0], listed[-1])
    assert hashes == {path: hashlib.sha256((image.root / "usr" / path).read_bytes()).hexdigest() for path in changed}


def test_a_slimmed_base_is_the_same_in_every_image(slipway):
    data = library_bytes(slipway, hip_fatbin=bundle("gfx90a", "gfx942"))
    kernels = [entry(f"{ROCBLAS}/TensileLibrary_{gpu}.co", b"kernels") for gpu in ("gfx90a", "gfx908", "gfx942")]
    links = [entry("opt/kept.co", type=tarfile.LNKTYPE, linkname=kernels[1][0].name), symlink("lib", "opt")]
    linked = entry("opt/same.so", type=tarfile.LNKTYPE, linkname="opt/k.so")
    slipway.base = write_layout(slipway.folder / "rocm", [[entry("opt/k.so", data, uid=7), linked, *kernels], links])
    slipway.write("file")

    first = slipway.build("FROM base\nCOPY file /\n", "--slim=mi250")
    layers = first.manifest["layers"]
    assert [one in Image(slipway.base).manifest["layers"] for one in layers] == [False, True, False, False]
    assert (first.stat("opt/k.so").st_nlink, first.stat("opt/k.so").st_uid) == (2, 7)
    assert gpus_in(first.root / ROCBLAS) == ["gfx908", "gfx90a"]
    assert first.config["config"]["Labels"] == {"slipway.slim": "gfx90a"}

    slipway("gc", "--max-size=0")
    assert slipway.build("FROM base\nCOPY file /\n", "--slim=mi250").digest == first.digest
    slipway.empty_store()
    for other in (
        slipway.build("FROM base\nCOPY file /other\n", "--slim=gfx90a", "--layers=packages"),
        slipway.build("FROM base\n", "--slim=gfx90a"),
        export(slipway, slipway.base, "--slim=gfx90a"),
    ):
        assert other.manifest["layers"][:2] == layers[:2]
        assert (other.root / "opt/same.so").read_bytes() == (first.root / "opt/k.so").read_bytes() != data
        history = [one for one in other.config["history"] if not one.get("empty_layer")]
        assert len(history) == len(other.manifest["layers"])


def test_a_hidden_copy_shrinks_too(slipway):
    with_sections(slipway.context / "k.so", nv_fatbin=fatbin("sm_80", "sm_90"))
    image = slipway.build(COPY_ALL + "RUN chmod 600 /k.so\nRUN rm /k.so\n", "--slim=h100", "-tapp")
    assert image.manifest["layers"][1] not in slipway.build(COPY_ALL).manifest["layers"]
    assert slipway("run", "app", "ls", "/k.so", status=1)


def test_slimming_again_keeps_the_earlier_record(slipway):
    with_sections(slipway.context / "k.so", nv_fatbin=fatbin("sm_75", "sm_80", "sm_90"))
    once = slipway.build(COPY_ALL, "--slim=a100,h100")
    assert export(slipway, once.layout, "--slim=h100,a100").digest == once.digest
    record = record_of(export(slipway, once.layout, "--slim=h100"))
    assert (record["gpus"], record["earlier"]["gpus"]) == (["sm_90"], ["sm_80", "sm_90"])
    assert "may have lost its code for sm_75" in export(slipway, once.layout, "--slim=t4").result.stderr


def test_bad_flags_are_refused_before_any_step(slipway):
    assert "did you mean" in slipway.fail("FROM base\nRUN false\n", "--slim=h10", status=2)
    assert "GPU,..." in slipway.fail("FROM base\nRUN false\n", "--slim=,", status=2)
    assert "add --slim" in slipway.fail("FROM base\nRUN false\n", "--slim-also=nvidia-*", status=2)
    slipway(*slipway.build_args("FROM base\n", "-tapp", "--sbom"))
    assert "--platform linux/" in slipway("export", "app", "--slim=h100", "-otype=oci,dest=out", status=2).stderr
    slipway.write("stack.toml", 'schema = 1\nbase = "debian:12"\nimage.slim = true\n')
    assert "stack.toml:3" in slipway("check", slipway.context, status=None).stderr


def test_a_rewritten_layer_keeps_the_headers_of_links_and_directories(slipway):
    tool = entry("tool", b"tool", mode=0o755, uid=7)
    link = entry("same", type=tarfile.LNKTYPE, linkname="tool", mode=0o755, uid=7)
    kernels = [entry(f"hsa/{gpu}/a.co", b"kernels") for gpu in ("gfx90a", "gfx942")]
    base = write_layout(slipway.folder / "foreign", [[tool, entry("hsa/gfx942", mode=0o775, uid=5)], [link, *kernels]])
    layer = export(slipway, base, "--slim=gfx90a").layer(1)
    assert [(layer[name].mode, layer[name].uid) for name in ("same", "hsa/gfx942")] == [(0o755, 7), (0o775, 5)]


def test_odd_kernel_directories_keep_their_verdicts(slipway):
    put_rocblas(slipway, "gfx908", "gfx942")
    slipway.write(f"{ROCBLAS}/Empty_gfx942.co")
    slipway.write("src/rocblas/library/src/kernels_gfx942.hpp", "source")
    slipway.write("blob", "kernels")
    slipway.write("aotriton.images/amd-gfx942/a.aks2", "kernels")
    (slipway.context / "aotriton.images/amd-gfx90a").mkdir()
    (slipway.context / "aotriton.images/amd-gfx90a/a.aks2").symlink_to("/blob")
    slipway.write("blas.kpack", b"KPAK" + struct.pack("<IQ", 1, 16) + msgpack({"gfx_arches": ["gfx908"]}))
    (slipway.context / "blas_gfx90a.kpack").symlink_to("blas.kpack")
    assert list(dropped(slipway.build(COPY_ALL, "--slim=gfx90a"))) == ["/aotriton.images/amd-gfx942/a.aks2"]
