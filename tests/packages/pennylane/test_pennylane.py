"""PennyLane's GPU simulator, which leaves its work to cuStateVec."""


def test_the_missing_library_is_named(package):
    result = package.run("python", package.folder / "job.py")
    assert result.status != 0
    assert any("has no cuStateVec" in line for line in result.our_lines), result.stderr
