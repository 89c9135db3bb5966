import pytest

from providers.image_sanitizer import sanitize_image
from store.media import MediaStore
from tasks.pipeline.image_rehosting import MAX_BYTES, RehostResult, rehost_image
from tests.support.images import build_image
from tests.support.sites import BLOCKED, build_handler, open_fetcher, run_in_loop, serve


@pytest.fixture
def media(tmp_path):
    return MediaStore(str(tmp_path / "media"))


@run_in_loop
async def test_stores_the_cleaned_image_whatever_the_header_says(media):
    photo = build_image("JPEG")
    async with (
        serve(build_handler(photo + b"tail", headers={"Content-Type": "text/html"})) as site,
        open_fetcher() as outbound,
    ):
        rehosted = await rehost_image(outbound, media, "acme", f"{site.url}/logo.png")
    assert rehosted.reason is None
    assert media.read_file(rehosted.path) == sanitize_image(photo).data
    assert media.get_content_type(rehosted.path) == "image/jpeg"


@pytest.mark.parametrize(
    ("handler", "reason"),
    [
        (build_handler(build_image(), 404), "image_http_404"),
        (build_handler(b"<svg/>", headers={"Content-Type": "image/png"}), "image_not_raster"),
        (build_handler(build_image()[:-30]), "image_corrupt"),
        (build_handler(bytes(MAX_BYTES + 1)), "image_too_large"),
    ],
)
@run_in_loop
async def test_a_bad_image_gives_a_reason_and_stores_nothing(media, tmp_path, handler, reason):
    async with serve(handler) as site, open_fetcher() as outbound:
        assert await rehost_image(outbound, media, "acme", site.url) == RehostResult(None, reason)
    assert list(tmp_path.iterdir()) == []


@run_in_loop
async def test_a_private_address_is_not_fetched(media):
    async with serve(build_handler(build_image()), BLOCKED) as inside, open_fetcher() as outbound:
        rehosted = await rehost_image(outbound, media, "acme", f"http://{BLOCKED}:{inside.port}/")
    assert (rehosted, inside.requests) == (RehostResult(None, "image_blocked_address"), [])


@run_in_loop
async def test_our_own_faults_are_reasons_too(media, tmp_path):
    (tmp_path / "media").write_text("a file in the folder's place")
    async with serve(build_handler(build_image())) as site:
        async with open_fetcher() as outbound:
            assert await rehost_image(outbound, media, "acme", site.url) == RehostResult(
                None, "image_not_stored"
            )
        assert await rehost_image(outbound, media, "acme", site.url) == RehostResult(None, "image_failed")
