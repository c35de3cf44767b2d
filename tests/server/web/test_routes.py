import httpx

from server.web import FOLDER
from tests.server.scripted import scripted_server


def test_the_page_and_only_its_files_are_served_without_a_key():
    with scripted_server() as (clients, _), httpx.Client(base_url=clients.url) as anyone:
        page = anyone.get("/")
        assert page.headers["content-type"] == "text/html; charset=utf-8"
        assert "default-src 'none'" in page.headers["content-security-policy"]
        assert "unsafe" not in page.headers["content-security-policy"]
        assert anyone.get("/web/main.js").content == (FOLDER / "main.js").read_bytes()
        for name in ("__init__.py", "__pycache__", "..%2Fmodels.toml", "missing.js"):
            assert anyone.get(f"/web/{name}").status_code == 404
