"""Which failed run --resume continues from, which runs are kept, and what the user is told."""

from test_isolation import eventually

# Fails once, and then succeeds on the files of that failure.
SECOND_TIME = "[ -e /half ] || { touch /half; exit 1; }"
FOR_GPU = 'FROM base\nARG GPU\nRUN [ -e /kernel ] || { echo "$GPU" >/kernel; [ "$GPU" = none ]; }\n'


def failed_runs(slipway):
    return list((slipway.store / "local/steps").iterdir())


def test_each_set_of_variables_has_its_own_failed_run(slipway):
    for gpu in ("sm_80", "sm_90"):
        slipway.fail(FOR_GPU, f"--build-arg=GPU={gpu}")
    told = slipway.build(FOR_GPU, "--build-arg=GPU=none", "--resume").result.stderr
    assert 'from nothing: its failed run was made with GPU="sm_90"' in told
    for gpu in ("sm_80", "sm_90"):
        image = slipway.build(FOR_GPU, f"--build-arg=GPU={gpu}", "--resume")
        assert (image.text("kernel"), "warning" in image.result.stderr) == (gpu + "\n", False)
    assert failed_runs(slipway) == []


def test_an_argument_of_another_stage_makes_a_variant_too(slipway):
    text = f"""
        FROM base AS settings
        ARG QUICK
        RUN echo $QUICK >/quick
        FROM base
        COPY --from=settings /quick /
        RUN grep 1 /quick || {SECOND_TIME}
    """
    slipway.fail(text)
    slipway.build(text, "--build-arg=QUICK=1")
    assert "resuming on" in slipway.build(text, "--resume").result.stderr


def test_a_twin_stage_and_a_renumbered_stage_find_the_run(slipway):
    twins = f"FROM base AS a\nCOPY f /\nRUN {SECOND_TIME}\nFROM base AS b\nCOPY f /\nRUN {SECOND_TIME}\n"
    slipway.write("f", "1")
    slipway.fail(twins, "--target=a")
    slipway.write("f", "2")
    slipway.build(twins, "--target=b", "--resume")

    slipway.fail(f"FROM base\nRUN {SECOND_TIME}\n")
    slipway.build(f"FROM base\nRUN touch /tool\nFROM base\nCOPY --from=0 /tool /\nRUN {SECOND_TIME}\n", "--resume")
    assert failed_runs(slipway) == []


def test_a_killed_run_is_kept_by_what_it_cost(slipway):
    with slipway.start(*slipway.build_args("FROM base\nRUN touch /long; sleep 999\n")) as build:
        costs = lambda: [int(file.read_text() or 0) for file in slipway.store.glob("local/steps/*/cost")]  # noqa: E731
        assert eventually(lambda: max(costs(), default=0) > 2500)
        build.kill()
    (killed,) = failed_runs(slipway)
    slipway.fail("FROM base\nRUN touch /short; false\n")
    assert "long" in slipway.fail("FROM base\nRUN ls / | grep -e lon[g] -e shor[t]; false\n", "--resume")

    # The resumed run has inherited the cost, and so outlasts a short run in its turn.
    slipway.fail("FROM base\nRUN touch /short; false\n")
    assert not killed.exists()
    assert list(slipway.build("FROM base\nRUN true\n", "--resume").layer(-1)) == ["long"]


def test_a_run_killed_at_once_gives_way_to_the_next(slipway):
    with slipway.start(*slipway.build_args("FROM base\nRUN touch /killed; sleep 999\n")) as build:
        assert eventually(lambda: list(slipway.store.glob("local/steps/*/*/killed")))
        build.kill()
    slipway.fail("FROM base\nRUN touch /later; sleep 0.5; false\n")
    assert list(slipway.build("FROM base\nRUN true\n", "--resume").layer(-1)) == ["later"]


def test_resume_says_why_it_resumed_nothing(slipway):
    text = "FROM base AS a\nRUN false\nFROM base AS b\nRUN true\n"
    assert "resumed nothing: the store has no failed run" in slipway.fail(text, "--target=a", "--resume")
    for reason in ("only other steps ran", "no command had to run"):
        assert f'kept for "RUN false" of the stage a, but {reason}' in slipway.build(text, "--resume").result.stderr


def test_a_run_that_cannot_be_read_is_reported_and_kept(slipway):
    text = f"FROM base\nRUN {SECOND_TIME}\n"
    slipway.fail(text)
    (run,) = failed_runs(slipway)
    (run / "record").rename(run / "aside")
    (run / "record").symlink_to("record")
    assert "cannot open" in slipway("shell", "true", status=3).stderr
    assert "--resume cannot read a failed run" in slipway.build("FROM base\nRUN true\n", "--resume").result.stderr
    (run / "aside").rename(run / "record")
    slipway.build(text, "--resume")


def test_a_run_in_the_format_of_the_first_release_is_resumed(slipway):
    slipway.fail(FOR_GPU, "--build-arg=GPU=sm_80")
    (run,) = failed_runs(slipway)
    # That release's record ends before the step's id, which is a length and the title once more.
    record = (run / "record").read_bytes()
    title = FOR_GPU.splitlines()[-1].encode()
    (run / "record").write_bytes(record[: record.rindex(title) - 1])
    (run / "cost").unlink()
    (run / "seconds").unlink()

    assert 'made with GPU="sm_80"' in slipway.build(FOR_GPU, "--build-arg=GPU=none", "--resume").result.stderr
    image = slipway.build("FROM base AS above\n" + FOR_GPU, "--build-arg=GPU=sm_80", "--resume")
    assert image.text("kernel") == "sm_80\n"
