"""Python's isolated builds, which work in random directories, and Cargo."""

import shutil
import zipfile

import pytest
from compile_lab import Scenario, needs_x86
from debian_lab import debian_with_cargo
from recipe_lab import kept_wheels

pytestmark = needs_x86

EXTENSION = {
    "pyproject.toml": '[build-system]\nrequires = ["setuptools"]\nbuild-backend = "setuptools.build_meta"\n',
    "PKG-INFO": "Metadata-Version: 2.1\nName: extension\nVersion: 1\n",
    # As with PyTorch's headers, one include directory is in the build's own environment.
    "setup.py": """
        import os, pathlib, subprocess, sys, setuptools

        include = pathlib.Path(setuptools.__file__).parent
        (include / "tool.h").write_text("static int tool(int a) { return a + 1; }")
        sources = [os.path.abspath("extension.c")]
        extension = setuptools.Extension("extension", sources, include_dirs=[str(include)])
        setuptools.setup(name="extension", version="1", ext_modules=[extension])
        for path in pathlib.Path("build").rglob("*.o"):
            held = path.read_bytes()
            assert bytes(include) in held and os.getcwdb() in held, "the object names other directories"
    """,
    "extension.c": '#include "tool.h"\nint answer(int a) { return tool(a); }\n',
}
CRATES = {
    "Cargo.toml": """
        [package]
        name = "program"
        version = "0.1.0"
        edition = "2021"
        [dependencies]
        library = { path = "library" }
        [profile.dev]
        incremental = false
        debug = false
    """,
    "src/main.rs": 'fn main() { println!("{}", library::text()); }\n',
    "library/Cargo.toml": """
        [package]
        name = "library"
        version = "0.1.0"
        edition = "2021"
        [dependencies]
        macros = { path = "../macros" }
    """,
    "library/build.rs": """
        fn main() {
            let out = std::env::var("OUT_DIR").unwrap();
            std::fs::copy("generated.txt", out + "/generated.txt").unwrap();
        }
    """,
    "library/generated.txt": "script-1",
    "library/macro.txt": "file-1",
    "library/src/lib.rs": """
        pub fn text() -> &'static str {
            concat!(
                include_str!(concat!(env!("OUT_DIR"), "/generated.txt")), " ",
                env!("SET"), " ",
                macros::read!(),
            )
        }
        pub static OPTIONAL: Option<&str> = option_env!("OPTIONAL");
    """,
    "macros/Cargo.toml": '[package]\nname = "macros"\nversion = "0.1.0"\nedition = "2021"\n[lib]\nproc-macro = true\n',
    # rustc does not list this file or this variable among the dependencies.
    "macros/src/lib.rs": """
        #[proc_macro]
        pub fn read(_: proc_macro::TokenStream) -> proc_macro::TokenStream {
            let file = std::fs::read_to_string("library/macro.txt").unwrap();
            format!("\\"{} {}\\"", file, std::env::var("FOR_MACRO").unwrap()).parse().unwrap()
        }
    """,
}


def put_wheels(builder):
    wheels = {path.name.split("-py3")[0].split("-0")[0]: path for path in kept_wheels()}
    (builder.slipway.context / "wheels").mkdir(exist_ok=True)
    shutil.copy(wheels["setuptools-80.9.0"], builder.slipway.context / "wheels")
    with zipfile.ZipFile(wheels["uv"]) as wheel:
        (name,) = (name for name in wheel.namelist() if name.endswith("/scripts/uv"))
        builder.slipway.write("wheels/uv", wheel.read(name), mode=0o755)


@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_an_isolated_build_of_an_sdist(compile_lab, installer):
    builder, command = {
        "pip": (compile_lab.root, "pip wheel -q --no-cache-dir --no-deps"),
        "uv": (compile_lab.user, "/wheels/uv pip install -q --no-cache --python=/usr/bin/python3 --target=site"),
    }[installer]
    put_wheels(builder)
    compile_lab.write({f"extension/{name}": text for name, text in EXTENSION.items()})
    install = f"RUN --mount=source=wheels,target=/wheels {command} --no-index --find-links=/wheels extension-1.tar.gz"
    scenario = Scenario(f"""
        COPY extension extension-1
        RUN tar -czf extension-1.tar.gz extension-1
        # compiles: hits=0 misses=1
        {install} && rm -rf site
        # compiles: hits=1 compiled=0 verified=1
        {install}
    """)
    scenario.check_counts(builder.name, builder.build(scenario, "--verify-compiles=100"))


def test_cargo(compile_lab):
    compile_lab.write({f"crates/{name}": text for name, text in CRATES.items()})
    run = "cargo run -q --offline && show target/debug/deps/{*.rlib,*.d}"
    again = "rm -r target/debug/.fingerprint/library-* && cargo build -q --offline -p library"
    again += " && grep -ahom1 'script-. set-. file-. variable-.' target/debug/liblibrary.rlib | sort -u"
    scenario = Scenario(f"""
        COPY crates .
        ENV SET=set-1 FOR_MACRO=variable-1
        RUN {run} && rm -r target
        # compiles: misses=0
        RUN {run}
        RUN cargo build --offline -v 2>&1 | grep -c Fresh
        RUN <<END
        printf script-2 >library/generated.txt && {again}
        printf file-2 >library/macro.txt && {again}
        export SET=set-2 && {again}
        export FOR_MACRO=variable-2 && {again}
        END
    """)
    first, second, fresh, changes = steps = compile_lab.root.build(scenario, base=debian_with_cargo)
    assert first.output.startswith("script-1 set-1 file-1 variable-1\n")
    assert second.output == first.output
    assert fresh.output == "3\n"
    assert changes.output.splitlines() == [
        "script-2 set-1 file-1 variable-1",
        "script-2 set-1 file-2 variable-1",
        "script-2 set-2 file-2 variable-1",
        "script-2 set-2 file-2 variable-2",
    ]
    scenario.check_counts("root", steps)
    assert second.count("hits") >= 1, second.compiles


def test_rustc_alone(compile_lab):
    command = "rustc --crate-type=lib a.rs && show liba.rlib && rm liba.rlib"
    _, *steps = compile_lab.compare(
        f"""
        # compiles: misses=1
        RUN echo 'mod m; pub static V: Option<&str> = option_env!("V");' >a.rs && touch m.rs && {command}
        # compiles: hits=1 compiled=0
        RUN {command}
        RUN export V=1 && {command}
        RUN echo '#[no_mangle] fn f() {{}}' >m.rs && {command}
        RUN mkdir m && touch m/mod.rs && {command} 2>&1 || echo "status $?"
        """,
        base=debian_with_cargo,
        builders=[compile_lab.root],
    )
    assert len({step.output for step in steps}) == 4


def test_a_crate_that_rustc_finds_by_listing_a_directory(compile_lab):
    command = 'rustc --crate-type=lib -L crates a.rs 2>/dev/null && show liba.rlib || echo "status $?"'
    make = "rustc --crate-type=lib --out-dir=crates dependency.rs"
    first, second = compile_lab.compare(
        f"""
        RUN touch dependency.rs && echo 'extern crate dependency;' >a.rs && {make} && {command}
        RUN {make} -Cmetadata=2 -Cextra-filename=-2 && {command}
        """,
        base=debian_with_cargo,
        builders=[compile_lab.root],
    )
    assert "liba.rlib" in first.output
    assert second.output == "status 1\n"
