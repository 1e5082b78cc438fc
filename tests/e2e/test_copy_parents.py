"""COPY --parents. BuildKit's built-in front end lacks it, so these results are not recorded from it."""

import pytest


@pytest.mark.parametrize(
    ("arguments", "files"),
    [
        ("a/x.txt b/c/y.txt", "a/x.txt b/c/y.txt"),
        ("*/*.txt", "a/x.txt"),
        ("**/*.txt", "a/x.txt b/c/y.txt top.txt"),
        ("b", "b/c/y.txt b/z.md"),
        ("b/./c/y.txt", "c/y.txt"),
        ("./b/./**/*.txt", "c/y.txt"),
        ("--exclude=**/*.md .", "a/x.txt b/c/y.txt top.txt"),
        ("--link nothing* top.txt", "top.txt"),
    ],
)
def test_folders_on_the_way_are_kept(slipway, arguments, files):
    for name in ("top.txt", "a/x.txt", "b/c/y.txt", "b/z.md"):
        slipway.write(name)
    top = slipway.build(f"FROM scratch\nCOPY --parents {arguments} /t/\n").root / "t"
    assert sorted(str(path.relative_to(top)) for path in top.rglob("*") if path.is_file()) == files.split()


def test_they_keep_their_owner_and_mode(slipway):
    image = slipway.build("""
        FROM base AS s
        RUN touch /home/app/f /root/f
        FROM scratch
        COPY --from=s --parents /home/app/f /root/f /
        """)
    assert (image.stat("/home/app").st_uid, image.stat("/root").st_mode & 0o777) == (1000, 0o700)
