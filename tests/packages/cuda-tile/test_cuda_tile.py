"""cuTile, whose PTX relies on directives and on a launch protocol that are not documented."""


def test_its_code_is_refused(package):
    result = package.run("python", package.folder / "job.py")
    assert result.status != 0
    assert any("cannot load device code" in line for line in result.our_lines), result.stderr
