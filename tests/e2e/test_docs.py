"""The manual's examples work, and its reference agrees with --help. docs/contributing.md has the conventions."""

import re
import subprocess
from pathlib import Path

import pytest
from debian_lab import debian_with_compilers
from gpu_lab import fatbin, put, with_sections
from registry_lab import lab, registries  # noqa: F401 - fixtures

REPOSITORY = Path(__file__).resolve().parents[2]
PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]
FENCED = re.compile(r"^```(\w*) *(?:file=(\S+))?\n(.*?)^```$", re.M | re.S)
COMMAND = re.compile(r"(?:`|^ +|\$ |\| |&& |srun |build/)slipway (?!store 1)([a-z]+)([^`\n#]*)", re.M)
FLAG = re.compile(r"(?<![\w-])(?:--[a-z][a-z-]*|-[a-zA-Z]\b)")


def pages_with(text):
    return pytest.mark.parametrize("page", [one for one in PAGES if text in one.read_text()], ids=lambda one: one.name)


@pytest.fixture
def flags(slipway):
    """The flags that --help gives for each command."""
    commands = re.findall(r"^  ([a-z]+)  ?[A-Z ]", slipway("--help").stdout, re.M)
    assert {"build", "completion"} < set(commands)
    helps = {name: slipway(name, "--help").stdout for name in commands}
    for name, text in helps.items():
        assert f"slipway {name}" in text.partition("\nExample:\n")[2], f"{name} has no example"
    return {
        name: set(",".join(re.findall(r"^  (-\S+)", text, re.M)).split(",")) - {"-h", "--help"}
        for name, text in helps.items()
    }


def test_the_reference_has_the_commands_and_flags_of_the_help(flags):
    documented = {}
    for section in (REPOSITORY / "docs/commands.md").read_text().split("\n## ")[1:]:
        rows = re.findall(r"^\| (`-.*?) \| ", section, re.M)
        for name, synopsis in re.findall(r"^    slipway (\w+)(.*(?:\n {5,}.*)*)", section, re.M):
            documented[name] = set(FLAG.findall(" ".join([synopsis, *rows])))
            if "[FLAGS OF BUILD]" in synopsis:
                documented[name] |= documented["build"]
    assert documented == flags


def test_commands_in_the_pages_and_the_help_use_flags_that_exist(slipway, flags):
    texts = {page.name: page.read_text() for page in PAGES} | {name: slipway(name, "--help").stdout for name in flags}
    seen = 0
    for place, text in texts.items():
        for name, words in re.findall(
            r"(?:`|^ +|\$ |\| |&& |srun |build/)slipway (?!store 1)([a-z]+)([^`\n#]*)", text, re.M
        ):
            assert name in flags, f"{place}: slipway {name}"
            # What follows belongs to another program.
            own = re.split(r" \|\|? | && | (?:python3?|cp|ninja|sh) ", words)[0]
            assert set(FLAG.findall(own)) - {"--help"} <= flags[name], f"{place}: slipway {name}{words}"
            seen += 1
    assert seen > 100


@pages_with("```console")
def test_sessions_run(page, lab, program):  # noqa: F811
    slipway, host = lab.slipway, lab.front().host
    for name in ("debian:12", "gcc:12"):
        slipway("import", f"oci:{debian_with_compilers(program)}", name)
    packages = slipway.folder / "their-venv/lib/python3.12/site-packages"
    with_sections(packages / "kernels/_C.so", nv_fatbin=fatbin("sm_80"))
    put(packages / "kernels-1.0.dist-info/METADATA", "Name: kernels\nVersion: 1.0\n")
    put(packages / "kernels-1.0.dist-info/RECORD", "kernels/_C.so,,\n")
    env = slipway.env | {"PATH": f"{program.parent}:{slipway.env['PATH']}"}

    for language, file, text in FENCED.findall(page.read_text().replace("registry.example.org", host)):
        if file:
            put(slipway.folder / file, text)
        for example in re.split(r"^\$ ", text, flags=re.M)[1:] if language == "console" else []:
            command, *lines = example.splitlines()
            options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
            ran = subprocess.run(["bash", "-ec", command], cwd=slipway.folder, env=env, text=True, **options)
            assert ran.returncode == 0, f"{command}\n{ran.stdout}"
            patterns = [".*".join(re.escape(part.strip()) for part in line.split("...")) for line in lines]
            assert re.search("(?s:.*)".join(patterns), ran.stdout), f"{command}\n{ran.stdout}"


@pages_with("```toml")
def test_toml_is_read(page, slipway):
    blocks = FENCED.findall(page.read_text())
    for _, file, text in blocks:
        if file:
            put(slipway.folder / file, text)
    for file, text in [(file, text) for language, file, text in blocks if language == "toml"]:
        for named in re.findall(r'"([\w-]+\.(?:patch|pem))"', text) if not file else []:
            put(slipway.folder / named)
        path = slipway.folder / file if file else put(slipway.folder / "example.toml", text)
        if re.search(r"^base =", text, re.M):
            slipway("check", path)
        elif re.search(r"^summary =", text, re.M):
            put(slipway.folder / "recipes/example/recipe.toml", text)
            top = 'schema = 1\nbase = { bootstrap = "bookworm" }\npython = "3.12"\ngpus = ["h100"]\n[components]\n'
            parts = 'pytorch = { wheel = "2.11.0" }\nexample = { git = "https://git.example.org/a", ref = "v1" }\n'
            slipway("check", put(slipway.folder / "stack.toml", top + parts))
        elif "[[waive]]" in text:
            slipway("audit", "--waivers", path, slipway.context)
        else:
            request = ["req", "-x509", "-nodes", "-newkey", "ed25519", "-keyout", "/dev/null", "-subj", "/CN=a"]
            for authority in slipway.folder.glob("*.pem"):
                subprocess.run(["openssl", *request, "-out", authority], check=True, capture_output=True)
            slipway.env["SLIPWAY_CONFIG"] = str(path)
            slipway(*slipway.build_args("FROM base\n"))
            del slipway.env["SLIPWAY_CONFIG"]


def test_links_lead_somewhere():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", FENCED.sub("", page.read_text()), re.M)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    linked = set()
    for page in PAGES:
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", FENCED.sub("", page.read_text())):
            target = (page.parent / file).resolve() if file else page
            assert target.exists(), f"{page.name}: {file}"
            assert not anchor or anchor in anchors(target), f"{page.name}: {file}#{anchor}"
            if page == PAGES[0]:
                linked.add(target)
    assert linked >= set(PAGES[1:]), "the README lists every page"


def source_text():
    """The program's source and the kit, with each run of adjacent C++ string literals joined."""
    files = [*REPOSITORY.glob("src/**/*.[ch]pp"), *REPOSITORY.glob("kit/**/*.sh")]
    return re.sub(r'"\s*\n\s*"', "", "\n".join(file.read_text() for file in files))


def test_the_troubleshooting_page_quotes_messages_that_exist():
    messages = re.findall(r"^\| `(.*?)` \|", (REPOSITORY / "docs/troubleshooting.md").read_text(), re.M)
    assert len(messages) > 30
    source = source_text()
    assert [message for message in messages if any(part.strip() not in source for part in message.split("..."))] == []


def test_every_environment_variable_that_the_program_reads_is_listed():
    names = set(re.findall(r'(?:environment_variable|getenv)\("([A-Z_]+)"', source_text()))
    assert "SLIPWAY_STORE" in names
    page = (REPOSITORY / "docs/environment.md").read_text()
    assert {name for name in names if f"`{name}`" not in page} == set()
