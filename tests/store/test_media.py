import errno
import hashlib
import os
import stat
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from config import SettingsError
from store.media import MediaStore

DATA = b"pixels"
NAME = f"{hashlib.sha256(DATA).hexdigest()}.png"


@pytest.fixture(params=["{}/media", "{}/odd [a]::*#?", "file://{}/media/", "memory://{}"])
def media(request, tmp_path):
    return MediaStore(request.param.format(tmp_path))


def test_a_file_is_named_by_its_content_and_stored_by_directory(media):
    path = media.save_file("acme", DATA, "png")
    assert path == media.save_file("acme", DATA, "png") == f"acme/{NAME}"
    assert media.read_file(path) == DATA
    assert media.read_file(f"other/{NAME}") is None


def test_deleting_is_repeatable_and_leaves_other_directories(media):
    path, other = media.save_file("acme", DATA, "png"), media.save_file("other", DATA, "png")
    media.delete_file(path)
    media.delete_file(path)
    assert (media.read_file(path), media.read_file(other)) == (None, DATA)


@pytest.mark.parametrize(
    "path",
    ["../{name}", "acme/../../{name}", "{outside}/{name}", "{name}", "acme", "acme/*.png", "", "a\0/{name}"],
)
def test_a_path_that_put_never_gave_reads_and_deletes_nothing(tmp_path, path):
    media, outside = MediaStore(str(tmp_path / "media")), tmp_path / NAME
    kept = media.save_file("acme", DATA, "png")
    outside.write_bytes(DATA)
    path = path.format(name=NAME, outside=tmp_path)
    assert media.read_file(path) is None
    media.delete_file(path)
    assert outside.exists()
    assert media.read_file(kept) == DATA


@pytest.mark.parametrize(
    ("directory", "extension"), [("..", "png"), ("", "png"), ("a/../b", "png"), ("a", "svg")]
)
def test_put_refuses_what_get_would_not_serve(tmp_path, directory, extension):
    with pytest.raises(ValueError, match="cannot keep"):
        MediaStore(str(tmp_path / "media")).save_file(directory, DATA, extension)
    assert list(tmp_path.iterdir()) == []


def test_what_it_makes_is_private_and_the_rest_is_left_alone(tmp_path):
    tmp_path.chmod(0o755)
    MediaStore(str(tmp_path / "home" / "media")).save_file("acme", DATA, "png")
    modes = [stat.S_IMODE(path.stat().st_mode) for path in [tmp_path, *sorted(tmp_path.rglob("*"))]]
    assert modes == [0o755, 0o700, 0o700, 0o700, 0o600]


def test_writers_of_one_file_never_show_a_part_of_it(tmp_path):
    media, data = MediaStore(str(tmp_path / "media")), os.urandom(500_000)
    with ThreadPoolExecutor(8) as threads:
        assert all(
            threads.map(lambda _: media.read_file(media.save_file("acme", data, "png")) == data, range(16))
        )
    assert len(list((tmp_path / "media" / "acme").iterdir())) == 1


def test_a_failed_write_leaves_nothing(tmp_path, monkeypatch):
    def raise_disk_full(descriptor):
        raise OSError(errno.ENOSPC, "full")

    monkeypatch.setattr(os, "fsync", raise_disk_full)
    with pytest.raises(OSError, match="full"):
        MediaStore(str(tmp_path)).save_file("acme", DATA, "png")
    assert list((tmp_path / "acme").iterdir()) == []


def test_content_types(media):
    types = [media.get_content_type(path) for path in ("a/b.png", "a/b.jpg", "a/b.html")]
    assert types == ["image/png", "image/jpeg", "application/octet-stream"]


@pytest.mark.parametrize(
    ("location", "advice"), [("s3://bucket/media", r"enrich-fleet\[s3\]"), ("s4://bucket", "s4://")]
)
def test_an_unusable_location_names_the_setting(monkeypatch, location, advice):
    monkeypatch.setitem(sys.modules, "s3fs", None)
    with pytest.raises(SettingsError, match=f"ENRICH_MEDIA_URL.*{advice}"):
        MediaStore(location)
