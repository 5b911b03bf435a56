"""A real server on loopback, with real clients."""

import json
import shutil
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection

import pytest

import verbalize
from verbalize.errors import DataError
from verbalize.serving import batching
from verbalize.serving.server import application, server_of

TABLE = [["name", "city"], ["Velvet Window", "Utrecht"], ["Early Swan", "Ghent"]]


@pytest.fixture(scope="module")
def models(tiny_run, table_run):
    return [verbalize.load(each.folder, "float32") for each in (tiny_run, table_run)]


@pytest.fixture(scope="module")
def port(models):
    server = server_of(application(models))
    with socket.create_server(("127.0.0.1", 0)) as listening:
        thread = threading.Thread(target=server.run, args=([listening],))
        thread.start()
        yield listening.getsockname()[1]
        server.should_exit = True
        thread.join()


@pytest.fixture
def ask(port):
    def ask(route, body=None, **headers):
        content = body if isinstance(body, bytes | None) else json.dumps(body)
        with closing(HTTPConnection("127.0.0.1", port)) as connection:
            connection.request("POST" if content else "GET", f"/api/{route}", content, headers)
            response = connection.getresponse()
            return response.status, json.load(response)

    return ask


def test_the_answers_are_those_of_the_library(ask, models):
    record, prefix = {"name": "Early Swan", "rating": "4.50"}, "Early Swan is"
    (expected,) = models[0].generate([record], verbalize.Beam(1))
    for records in (
        [record],
        "Name;Rating\nEarly Swan;4,50",
        '{"name": "Early Swan", "rating": 4.50}',
    ):
        found = ask("generate", {"records": records, "beams": 1})
        outputs = [json.loads(json.dumps(expected.as_json()))]
        assert found == (200, {"outputs": outputs, "unknown_columns": []})
    _, found = ask("complete", {"table": TABLE, "prefix": prefix})
    assert found["text"] == models[1].complete(TABLE, prefix).text
    pasted = "Cafes\n" + "\n".join(map("\t".join, TABLE))
    assert ask("table", pasted.encode()) == (200, {"title": "Cafes", "table": TABLE})


@pytest.mark.parametrize(
    ("route", "body", "headers", "status", "message"),
    [
        ("models", None, {"Host": "other.example"}, 403, "Host"),
        ("models", None, {"Host": "localhost.other.example:80"}, 403, "Host"),
        ("table", b"a\nb", {"Origin": "http://other.example"}, 403, "Origin"),
        ("table", b"a\nb", {"Origin": "http://127.0.0.1:1"}, 403, "Origin"),
        ("table", b"a\nb", {"Origin": "null"}, 403, "Origin"),
        pytest.param("table", b"a" * (2**20 + 1), {}, 413, "1 MiB", id="long"),
        pytest.param("table", b"a,b\n" + b"1,2\n" * 20_000, {}, 400, "cells", id="large"),
        ("table", b"\xff", {}, 400, "UTF-8"),
        ("generate", b"{", {}, 400, "not valid JSON"),
        ("generate", {"records": [{"a": 1}] * 257}, {}, 400, "256 records"),
        ("generate", {"records": [{"name": "x " * 900}]}, {}, 400, "Record 1"),
        ("generate", {"records": [{"name": 1}], "beams": 99}, {}, 400, "beams"),
        ("complete", {"table": "examples/mayors.csv"}, {}, 400, "Expected `array`"),
        ("complete", {"table": TABLE, "prefix": "\ud800"}, {}, 400, "not as expected"),
    ],
)
def test_a_bad_request_is_refused(ask, route, body, headers, status, message):
    found, answer = ask(route, body, **headers)
    assert found == status
    assert message in answer["error"]


def test_a_record_cannot_name_a_file(ask, file):
    path = file("own.csv", "name,city\nEarly Swan,Ghent\n")
    request = {"records": [{"title": "A", "table": str(path)}]}
    assert "It has: title, table" in ask("generate", request)[1]["error"]


def test_waiting_requests_share_a_batch_and_not_their_faults(monkeypatch):
    class Echo:
        def generate(self, examples, strategy):
            batches.append(examples)
            gate.wait()
            if "bad" in examples:
                raise DataError("bad")
            return examples

    monkeypatch.setattr(batching, "MAX_WAITING", 3)
    batches, gate, echo = [], threading.Event(), Echo()
    with closing(batching.Batcher()) as batcher:
        batcher.submit(echo, 1, ["first"])
        while not batches:
            time.sleep(0.01)
        waiting = [batcher.submit(echo, 1, each) for each in (["a", "b"], ["bad"], ["c"])]
        with pytest.raises(batching.BusyError):
            batcher.submit(echo, 1, ["d"])
        gate.set()
        assert [(each.exception() and "fault") or each.result() for each in waiting] == [
            *(["a", "b"], "fault", ["c"])
        ]
    assert batches[1] == ["a", "b", "bad", "c"]


@pytest.mark.slow
def test_32_clients_get_their_own_answers_for_a_minute(ask, cafes):
    records = [dict(f[1:] for f in each.facts) for each in verbalize.read(cafes).examples[:16]]
    requests = [("generate", {"records": [each], "beams": 1}) for each in records]
    requests += [("complete", {"table": TABLE, "prefix": each["name"]}) for each in records]

    def text(request):
        status, answer = ask(*request)
        assert status == 200
        return answer.get("outputs", [answer])[0]["text"]

    def client(request):
        texts = set()
        while time.monotonic() < end:
            texts.add(text(request))
        return texts

    alone, end = [{text(each)} for each in requests], time.monotonic() + 60
    with ThreadPoolExecutor(32) as clients:
        assert list(clients.map(client, requests)) == alone
    assert len(set().union(*alone)) > 24


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed.")
def test_the_page_in_a_browser(port, models):
    from playwright.sync_api import expect, sync_playwright

    markup, prefix = "<img src=x onerror=alert(1)>", "Early Swan is a cafe in "
    table = [*TABLE, [markup, "Oslo"]]
    expected, problems = models[1].complete(table, prefix, title=""), []
    expect.set_options(timeout=60_000)
    with sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.on("pageerror", lambda error: problems.append(error))
        page.on("request", lambda sent: f":{port}/" in sent.url or problems.append(sent.url))
        page.goto(f"http://127.0.0.1:{port}")
        page.fill("#pasted", "\n".join(map("\t".join, table)))
        expect(page.locator("#table td").nth(4)).to_have_text(markup)
        page.fill("#typed", f"It is so. {prefix}")
        expect(page.locator("#suggestion")).to_have_text(expected.continuation)
        expect(page.locator("td.lit, th.lit")).to_have_text([c.value for c in expected.cells])
        expect(page.locator("#suggestion mark")).to_have_text(list(expected.unsupported))
        page.press("#typed", "Tab")
        expect(page.locator("#typed")).to_have_value(f"It is so. {expected.text}")
        page.fill("#records", "name,city\nEarly Swan,Ghent")
        page.click("#write")
        expect(page.locator("#texts li")).to_have_count(1)
        assert (problems, page.locator("img").count()) == ([], 0)
