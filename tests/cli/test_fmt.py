from pathlib import Path

import pytest

UNTIDY, TIDY = "features {\na=1 # café\n}", "features {\n  a = 1   # café\n}\n"


@pytest.fixture
def fmt(prespec):
    return lambda *arguments: prespec("fmt", *arguments)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_file_is_saved_as_it_was(fmt, encoding, line_end):
    Path("a.study").write_text(UNTIDY, encoding, newline=line_end)
    assert fmt("a.study").status == 0
    assert Path("a.study").read_bytes() == TIDY.replace("\n", line_end).encode(encoding)
    assert fmt("a.study", "--check").status == 0


def test_check_writes_nothing(fmt):
    Path("a.study").write_text(UNTIDY, "utf-8")
    done = fmt("--check", "a.study")
    assert (done.status, done.out) == (1, "a.study: would be reformatted\n")
    assert Path("a.study").read_text("utf-8") == UNTIDY


def test_a_faulty_file_is_untouched_and_the_others_are_formatted(fmt):
    Path("bad.study").write_text("features {a=(1}")
    Path("a.study").write_text(UNTIDY, "utf-8")
    done = fmt("bad.study", "absent.study", "a.study")
    assert done.status == 1 and "never closed" in done.err and "there is no file absent.study" in done.err
    assert Path("bad.study").read_text() == "features {a=(1}"
    assert Path("a.study").read_text("utf-8") == TIDY


def test_links_and_permissions_stay(fmt):
    Path("a.study").write_text(UNTIDY, "utf-8")
    Path("a.study").chmod(0o640)
    Path("link.study").symlink_to("a.study")
    fmt("link.study")
    assert Path("link.study").is_symlink() and Path("a.study").read_text("utf-8") == TIDY
    assert Path("a.study").stat().st_mode & 0o777 == 0o640


def test_a_failed_write_leaves_the_file_whole(fmt, monkeypatch):
    def disk_full(path, content):
        path.write_text("half")
        raise OSError(28, "No space left on device")

    Path("a.study").write_text(UNTIDY, "utf-8")
    monkeypatch.setattr(Path, "write_bytes", disk_full)
    assert "cannot write a.study: No space" in fmt("a.study").err
    assert [(path.name, path.read_text("utf-8")) for path in Path().iterdir()] == [("a.study", UNTIDY)]
