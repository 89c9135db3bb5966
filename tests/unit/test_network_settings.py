import pytest

from config import SettingsError, load_settings


@pytest.mark.parametrize("content", [None, "", "not a certificate"])
def test_an_unusable_ssl_cert_file_stops_start_up(content, monkeypatch, tmp_path):
    if content is not None:
        (tmp_path / "ca.pem").write_text(content)
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    with pytest.raises(SettingsError, match=r"^SSL_CERT_FILE: .*ca\.pem"):
        load_settings()


def test_a_missing_ssl_cert_dir_stops_start_up(monkeypatch, tmp_path):
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path / "missing"))
    with pytest.raises(SettingsError, match=r"^SSL_CERT_DIR: "):
        load_settings()


@pytest.mark.parametrize("name", ["HTTPS_PROXY", "ENRICH_OUTBOUND_PROXY"])
@pytest.mark.parametrize("url", ["socks5://user:secret@127.0.0.1:1080", "http://user:secret", "http://"])
def test_an_unusable_proxy_url_is_named_without_its_password(name, url, monkeypatch):
    monkeypatch.setenv(name, url)
    with pytest.raises(SettingsError, match=f"^{name}: ") as raised:
        load_settings()
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("redis://h/0", "redis://h/0"),
        ("rediss://:p%40ss@h/0", "rediss://:p%40ss@h/0?ssl_cert_reqs=required"),
        ("rediss://h?ssl_cert_reqs=CERT_NONE", "rediss://h?ssl_cert_reqs=none"),
        ("rediss://h?ssl_ca_certs=/a%20b.pem", "rediss://h?ssl_ca_certs=/a%20b.pem&ssl_cert_reqs=required"),
    ],
)
def test_a_rediss_url_requires_certificates_by_default(url, expected, monkeypatch):
    monkeypatch.setenv("ENRICH_REDIS_URL", url)
    assert load_settings().redis_url == expected


def test_a_misspelled_ssl_cert_reqs_is_refused(monkeypatch):
    monkeypatch.setenv("ENRICH_REDIS_URL", "rediss://h?ssl_cert_reqs=requried")
    with pytest.raises(SettingsError, match=r"^ENRICH_REDIS_URL: .*ssl_cert_reqs"):
        load_settings()
