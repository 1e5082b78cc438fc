"""A cached build equals an uncached one, over random Dockerfiles and random edits of them and of the context."""

import os
import random
import shutil

import pytest
from describe import Describer

SEEDS = range(int(os.environ.get("SLIPWAY_PROPERTY_SEEDS", "4")))
ROUNDS = 6
FILES = ["a", "b", "d/a", "d/b", "d/e/a", "d/e/c"]
CHANGES = ["rm -rf /t/u", "chmod -R g+w /t", "ln /t/a /t/h", "rm -rf /v; mv /t /v", "echo >> /t/a"]
# What a step can see of a folder, apart from times.
SURVEY = "find {0} ! -type d | sort | xargs -r stat -c '%N %a %u %s %h'; find {0} -type f | sort | xargs -r md5sum"


def random_step(pick, stages):
    folder = pick(["/t/", "/t/u/", "/v/"])
    flags = pick(["", "", "--link", "--chown=app", "--chmod=750", "--exclude=**/a", "--parents", "--link --chown=5"])
    stage = pick(stages) if stages else "base"
    return pick(
        [
            f"COPY {flags} {pick(['.', 'd', 'd/*', '[ab]', 'd/e*'])} {folder}",
            f"COPY {flags} {pick(['.', 'd', '*'])} {folder}",
            f"COPY {flags} --from={stage} {pick(['/t*', '/v*', '/seen*'])} {folder}",
            f"COPY <<EOF {folder}\n$A $E\nEOF",
            f"RUN --mount=source={pick(['.', 'd'])},target=/m ({SURVEY.format('/m')}) >> /seen",
            f"RUN --mount=from={stage},target=/m cat /m/seen* >> /seen; true",
            f"RUN mkdir -p /t && ({SURVEY.format('/t')}) >> /seen",
            "RUN echo $A $E $PWD >> /seen",
            f"RUN {pick(CHANGES)}; true",
            pick(["ARG A", "ARG A=0", "ENV E=1", "ENV E=$A", f"WORKDIR /w{folder}"]),
        ]
    )


def edit_context(pick, context):
    path = context / pick(FILES)
    kind = pick(["write", "write", "mode", "remove", "symlink", "hard link", "ignore"])
    if kind == "ignore":
        (context / ".dockerignore").write_text(pick(["", "a", "**/b", "d/e", "d/*\n!d/e/a"]))
    elif kind == "mode":
        (path if path.is_file() else path.parent).chmod(pick([0o700, 0o755, 0o775]))
    elif kind == "write" and path.is_file():  # in place, keeping its size and time
        before = path.stat()
        path.write_text(pick("123"))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    else:
        path.unlink(missing_ok=True)
        if kind == "symlink":
            path.symlink_to(os.path.relpath(context / "anchor", path.parent))
        elif kind == "hard link":
            path.hardlink_to(context / "d/anchor")
        elif kind == "write":
            path.write_text(pick("123"))


@pytest.mark.parametrize("seed", SEEDS)
def test_a_cached_build_equals_an_uncached_one(slipway, seed):
    pick = random.Random(seed).choice
    describe = Describer(slipway.base)
    for name in [*FILES, "anchor", "d/anchor"]:
        slipway.write(name, "1")
    earlier = [[], ["s0"], ["s0", "s1"]]
    parents = [pick(["base", *names]) for names in earlier]
    stages = [[random_step(pick, names) for _ in range(4)] for names in earlier]

    for _ in range(ROUNDS):
        text = "".join(
            f"FROM {parents[i]} AS s{i}\n" + "".join(f"{step}\n" for step in steps) for i, steps in enumerate(stages)
        )
        flags = ["--network=none", f"--build-arg=A={pick('112')}"]
        slipway.env["SLIPWAY_STORE"] = str(slipway.store)
        cached = describe(slipway.build(text, *flags).layout)
        slipway.env["SLIPWAY_STORE"] = str(slipway.folder / "empty-store")
        assert cached == describe(slipway.build(text, *flags).layout), text
        shutil.rmtree(slipway.folder / "empty-store")

        for _ in range(pick([1, 2, 3])):
            edit_context(pick, slipway.context)
        if pick([True, False]):
            i = pick(range(3))
            stages[i][pick(range(4))] = random_step(pick, earlier[i])
