"""Site settings reach the real clients inside a step, and stay out of the image and the cache keys."""

import base64
import gzip
import json
import re
import shutil
import sys
from pathlib import Path

import pytest
from debian_lab import debian_with_python, install, kept_image
from harness import Slipway, tool
from kept import kept
from site_lab import Lab, put

UV = "uv==0.13.15"

# cargo is unpacked by hand, since installing it would bring a compiler.
INSTALL_CLIENTS = (
    install("curl dnf git libgit2-1.5 python3-pip wget")
    + " && cd /tmp && apt-get download cargo && dpkg -x cargo_*.deb cargo && mv cargo/usr/bin/cargo /usr/local/bin"
    + " && rm -rf /tmp/* /var/lib/apt/lists/*_* /etc/apt/sources.list.d/*"
)

# Each succeeds only if it fetched from $URL.
FETCHES = {
    "apt": 'echo "deb [trusted=yes] $URL/apt ./" >/etc/apt/sources.list && apt-get -o Acquire::Retries=0 update'
    " && apt-get install -y greeting",
    "cargo": """git init -q /tmp/index && cd /tmp/index && echo "{\\"dl\\": \\"$URL\\", \\"api\\": \\"$URL\\"}" """
    ">config.json && git add . && git -c user.name=a -c user.email=a@example.invalid commit -qm index"
    " && cargo search --index file:///tmp/index greeting | grep 1.0.0",
    "curl": "curl -fsS $URL/greeting",
    "dnf": "dnf --releasever=1 --repofrompath=lab,$URL/rpm"
    " --setopt=lab.skip_if_unavailable=0 --setopt=retries=1 makecache",
    "git": "git clone $URL/greeting.git /tmp/clone",
    "micromamba": "/tools/micromamba create -y -p /tmp/env --override-channels -c $URL/channel greeting",
    "pip": "pip install --retries 0 --target /tmp/packages --index-url $URL/simple greeting",
    "python": """python3 -c "import urllib.request; urllib.request.urlopen('$URL/greeting')" """,
    "uv": "UV_HTTP_RETRIES=0 /tools/uv pip install --target /tmp/packages --index-url $URL/simple greeting",
    "wget": "wget -O - $URL/greeting",
}


@pytest.fixture(scope="session")
def lab(tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("lab"))
    yield lab
    lab.stop()


@pytest.fixture(scope="session")
def clients(program):
    """An OCI layout of Debian with the clients."""
    return kept_image(program, "debian-clients", debian_with_python(program), INSTALL_CLIENTS)


@pytest.fixture(scope="session")
def tools():
    """A folder with the clients that Debian lacks."""

    def make(folder):
        tool(sys.executable, "-m", "pip", "install", "--target", folder, UV)
        if shutil.which("micromamba"):
            shutil.copy(shutil.which("micromamba"), folder / "bin")

    return kept("tools", UV, make) / "bin"


@pytest.fixture(scope="session")
def shared_store(tmp_path_factory):
    """One store for the tests on Debian, so that it is unpacked once."""
    folder = tmp_path_factory.mktemp("shared")
    yield folder / "store"
    shutil.rmtree(folder)


@pytest.fixture
def debian(program, clients, tools, shared_store, tmp_path):
    """The program with Debian as `base`, and the other clients in its context."""
    slipway = Slipway(program, tmp_path, clients)
    slipway.env["SLIPWAY_STORE"] = str(shared_store)
    slipway.context = tools
    configure(slipway, "[proxy]")
    yield slipway
    for layout in tmp_path.glob("image*"):
        shutil.rmtree(layout)


def configure(slipway, text):
    return put(Path(slipway.env["XDG_CONFIG_HOME"]) / "slipway/config.toml", text)


def trusting(lab):
    return f'ca_certificates = ["{lab.authority}"]\n[proxy]\n'


def step(command):
    if "micromamba" in command and not shutil.which("micromamba"):
        pytest.skip("micromamba is not on PATH")
    return f"FROM base\nENV UV_PYTHON_DOWNLOADS=never\nRUN --mount=type=bind,target=/tools touch /made; {command}\n"


def run(slipway, command):
    return slipway(*slipway.build_args(step(command), "--output=type=cacheonly"))


def assert_no_trace(image, lab, *more):
    """Searches the manifest, the config, and the last layer, which is the one that the test made."""
    stored = [json.dumps(image.config).encode(), json.dumps(image.manifest).encode()]
    stored.append(gzip.decompress(image.blob(image.manifest["layers"][-1])))
    for trace in (lab.authority.read_text().splitlines()[2], ".slipway", *more):
        assert not any(trace.encode() in data for data in stored), trace


@pytest.mark.parametrize("client", FETCHES)
def test_one_setting_makes_every_client_trust_an_authority(debian, lab, client):
    dockerfile = step(f"URL={lab.secure.url}; {FETCHES[client]}")
    assert re.search("certificate|SSL", debian.fail(dockerfile))
    configure(debian, trusting(lab))
    assert_no_trace(debian.build(dockerfile), lab)


def test_a_step_trusts_what_the_host_trusts(debian, lab):
    debian.env["SSL_CERT_FILE"] = str(lab.authority)
    assert "hello" in run(debian, f"curl -fsS {lab.secure.url}/greeting?host").stderr


def test_a_step_still_trusts_what_its_image_trusts(debian, lab):
    flags = [f"--build-context=lab={lab.authority.parent}", "--output=type=cacheonly"]
    dockerfile = f"""
        FROM base
        COPY --from=lab ca.pem /own.pem
        RUN cat /own.pem >> /etc/ssl/certs/ca-certificates.crt
        RUN git ls-remote {lab.secure.url}/greeting.git
    """
    assert "HEAD" in debian(*debian.build_args(dockerfile, *flags)).stderr


def test_a_step_that_edits_dnfs_file_stores_only_its_own_edit(debian, lab):
    configure(debian, trusting(lab))
    image = debian.build(step("grep sslcacert= /etc/dnf/dnf.conf && echo keepcache=1 >> /etc/dnf/dnf.conf"))
    assert "etc/dnf/dnf.conf" in image.layer(-1)
    assert_no_trace(image, lab, "sslcacert=/")


def test_an_apt_mirror_is_in_neither_sources_nor_lists(debian, lab):
    origin = f"{lab.plain.url}/no~where"
    configure(debian, trusting(lab) + f'[apt.mirrors]\n"{origin}" = "https://me:apt-password@{lab.secure.host}"')
    lab.secure.requests.clear()
    image = debian.build(step(f"URL={origin}; {FETCHES['apt']}"))
    assert "usr/share/greeting" in image.layer(-1)
    assert any(name.startswith(f"var/lib/apt/lists/{lab.plain.host}") for name in image.layer(-1))
    assert {login for _, login in lab.secure.requests} == {"Basic " + base64.b64encode(b"me:apt-password").decode()}
    assert_no_trace(image, lab, lab.secure.host, "apt-password")


def test_apt_reaches_other_sources_as_before_and_a_mirror_below_its_origin(debian, lab):
    configure(debian, trusting(lab) + f'[apt.mirrors]\n"{lab.plain.url}" = "{lab.plain.url}/apt"')
    for url in (f"{lab.secure.url}/apt", lab.plain.url):
        run(debian, f"URL={url}; " + FETCHES["apt"].replace("$URL/apt", "$URL"))


def test_a_git_mirror_stands_in_for_its_origin(debian, lab):
    origin = f"{lab.plain.url}/nowhere/"
    configure(debian, trusting(lab) + f'[git.mirrors]\n"{origin}" = "{lab.secure.url}/"')
    image = debian.build(step(f"git clone {origin}greeting.git /src && grep {origin} /src/.git/config"))
    assert "src/greeting" in image.layer(-1)
    assert_no_trace(image, lab, lab.secure.host)


@pytest.mark.parametrize("client", ["pip install --no-cache-dir", "/tools/uv pip install --no-cache"])
def test_python_indexes_are_defaults_that_a_step_can_override(debian, lab, client):
    indexes = f'[python]\nindex = "{lab.secure.url}/simple"\nextra_indexes = ["{lab.plain.url}/extra"]'
    configure(debian, trusting(lab) + indexes)
    image = debian.build(step(f"{client} --target /packages greeting farewell"))
    assert {"packages/greeting.py", "packages/farewell.py"} <= set(image.layer(-1))
    assert_no_trace(image, lab, lab.secure.host, lab.plain.host)

    lab.secure.requests.clear()
    run(debian, f"{client} --target /packages --index-url {lab.plain.url}/simple greeting")
    assert lab.secure.requests == []


@pytest.mark.parametrize(
    ("setting", "channel"),
    [('channel_alias = "URL"', "channel"), ('channel_alias = "URL/nowhere"\nmirrors.named = "URL/channel"', "named")],
)
def test_conda_channels_are_found_by_name(debian, lab, setting, channel):
    configure(debian, trusting(lab) + "[conda]\n" + setting.replace("URL", lab.secure.url))
    run(debian, f"/tools/micromamba create -y -p /env --override-channels -c {channel} greeting && cat /env/greeting")


@pytest.mark.parametrize("client", ["apt", "curl", "git", "pip", "wget"])
@pytest.mark.parametrize("source", ["file", "environment"])
def test_a_proxy_is_used_and_its_password_is_not_logged(debian, lab, client, source):
    proxy = f"http://me:proxy-password@{lab.plain.host}"
    debian.env = {name: value for name, value in debian.env.items() if not name.lower().endswith("_proxy")}
    if source == "file":
        configure(debian, f'[proxy]\nhttp = "{proxy}"')
    else:
        configure(debian, "")
        debian.env["HTTP_PROXY"] = proxy
    url = f"http://{source}.invalid"
    lab.plain.requests.clear()
    image = debian.build(step(f"URL={url}; echo $http_proxy; export PIP_TRUSTED_HOST={url[7:]}; {FETCHES[client]}"))
    assert any(path.startswith(url) for path, _ in lab.plain.requests)
    assert lab.plain.host in image.result.stderr
    assert "proxy-password" not in image.result.stderr
    assert_no_trace(image, lab, lab.plain.host, "proxy-password")


def test_settings_are_in_no_cache_key(slipway, lab):
    dockerfile = "FROM base\nRUN head -c 16 /dev/urandom > /random"
    first = slipway.build(dockerfile)
    configure(slipway, trusting(lab) + f'http = "{lab.plain.url}"\n[python]\nindex = "{lab.secure.url}"')
    assert slipway.build(dockerfile).digest == first.digest


def test_a_step_without_a_network_gets_nothing(slipway, lab):
    configure(slipway, trusting(lab) + f'http = "{lab.plain.url}"')
    image = slipway.build("FROM base\nRUN --network=none env > /env && ls -a /dev >> /env")
    assert not re.search("slipway|proxy", image.text("/env"), re.IGNORECASE)


def test_a_relative_path_starts_at_the_settings_file(slipway, lab, tmp_path):
    slipway.env["SLIPWAY_CONFIG"] = str(put(tmp_path / "site/any.toml", 'ca_certificates = ["ca.pem"]'))
    shutil.copy(lab.authority, tmp_path / "site")
    slipway.build(f"FROM base\nRUN grep -F -- {lab.authority.read_text().splitlines()[2]} $SSL_CERT_FILE")


def test_the_setting_for_the_compile_cache_is_a_boolean(slipway):
    slipway.env["SLIPWAY_CONFIG"] = str(slipway.write("site.toml", '[build]\ncompile_cache = "off"\n'))
    assert "site.toml:2" in slipway.fail("FROM base\n", status=2)


def test_verifying_compiles_on_a_host_without_the_compile_cache_draws_a_warning(slipway):
    slipway.env["SLIPWAY_CONFIG"] = str(slipway.write("site.toml", "[build]\ncompile_cache = false\n"))
    assert "verifies nothing" in slipway.build("FROM base\n", "--verify-compiles=5").result.stderr


def test_faulty_settings_stop_the_build(slipway):
    path = configure(slipway, '[python]\nindx = "https://me:password@index.invalid"')
    message = slipway.fail("FROM base\nRUN true", status=2)
    assert f"{path}:2:1: error: unknown key" in message
    assert 'did you mean "index"?' in message
    assert "password" not in message

    slipway.env["SLIPWAY_CONFIG"] = "absent.toml"
    assert "SLIPWAY_CONFIG" in slipway.fail("FROM base\nRUN true", status=2)


def test_a_bootstrapped_base_keeps_no_trace_of_the_site_or_the_host(slipway, lab):
    """The sources name a repository that does not exist, and the host's own is its mirror."""
    uris = tool("apt-get", "update", "--print-uris")
    suite = re.search(r"VERSION_CODENAME=(\w+)", Path("/etc/os-release").read_text())[1]
    real = re.search(rf"'(http\S+)/dists/{suite}-updates/InRelease'", uris)
    if not real:
        pytest.skip("this host's apt sources name no Debian repository directly")
    origin = f"{lab.plain.url}/nowhere"
    sources = put(slipway.folder / "debian.list", f"deb {origin} {suite} main")
    apt = f'[apt]\nbootstrap_sources = "{sources}"\nmirrors."{origin}" = "{real[1]}"'
    configure(slipway, f'ca_certificates = ["{lab.authority}"]\n{apt}')

    image = slipway.build("FROM debian", f"--build-context=debian=bootstrap://{suite}")
    assert_no_trace(image, lab, str(slipway.folder))
    assert image.text("/etc/resolv.conf") == image.text("/etc/hostname") == ""
    assert f"URIs: {origin}\n" in image.text("/etc/apt/sources.list.d/debian.sources")
    assert not any(real[1] in path.read_text() for path in (image.root / "etc/apt/apt.conf.d").iterdir())
    assert not list((image.root / "var/cache/apt").glob("*.bin"))
    assert not list((image.root / "var/lib/apt/lists").glob("*_*"))
    assert "BEGIN CERTIFICATE" in image.text("/etc/ssl/certs/ca-certificates.crt")
    assert list((image.root / "dev").iterdir()) == []


def test_a_suite_that_the_repository_lacks_is_an_input_error(slipway, lab):
    sources = put(slipway.folder / "debian.list", f"deb {lab.secure.url}/debian bookworm main")
    configure(slipway, trusting(lab) + f'[apt]\nbootstrap_sources = "{sources}"')
    message = slipway.fail("FROM debian", "--build-context=debian=bootstrap://bookwrom", status=2)
    assert "cannot bootstrap Debian bookwrom" in message
