import pytest
from fastapi.testclient import TestClient

import kbqa
from kbqa.service import batcher
from kbqa.service.app import create_app

QUESTION = "Where was Albert Einstein born?"


def client_of(path):
    return TestClient(create_app(path), base_url="http://localhost")


@pytest.fixture(scope="module")
def client(sample_model):
    with client_of(sample_model) as opened:
        yield opened


def test_answers_are_those_of_python(client, model):
    assert client.post("/ask", json={"question": QUESTION}).json() == model.ask(QUESTION).to_dict()
    batch = client.post("/ask/batch", json={"questions": ["hello", QUESTION], "limit": 1}).json()
    assert batch == [answer.to_dict() for answer in model.ask_many(["hello", QUESTION], limit=1)]


def test_search_facts_predict_health_and_description(client, model):
    born = model.ask(QUESTION).relation.id
    assert client.get("/entities", params={"name": "ulm"}).json()[0] == {"id": "Ulm", "name": "Ulm"}
    (page,) = client.get("/facts", params={"entity": "Ulm", "relation": born, "inverse": True}).json()
    assert page["answers"][0]["name"] == "Albert Einstein"
    assert '"Ulm"' in client.post("/predict", json={"head": "Albert Einstein", "relation": born}).text
    assert client.get("/health").json()["entities"] == model.knowledge.entity_count
    assert "/ask/batch" in client.get("/openapi.json").json()["paths"]


@pytest.mark.parametrize(
    ("path", "body", "status", "reason"),
    [
        ("/ask", {"question": " "}, 400, "empty"),
        ("/ask", {"question": "a" * 501}, 422, "500"),
        ("/ask", {"question": "a", "limit": -1}, 422, "limit"),
        ("/ask", {"question": "a" * 2_000_000}, 413, "1048576"),
        ("/ask/batch", {"questions": ["a"] * 257}, 422, "256"),
        ("/predict", {"head": "Ulm"}, 400, "two"),
    ],
)
def test_bad_requests_get_a_reason(client, path, body, status, reason):
    response = client.post(path, json=body)
    assert (response.status_code, reason in response.json()["detail"]) == (status, True)


def test_a_body_without_a_length_is_bounded_too(client):
    assert client.post("/ask", content=iter([b" " * 600_000] * 2)).status_code == 413


def test_another_host_name_is_refused(client):
    assert client.get("/health", headers={"host": "elsewhere.test"}).status_code == 400


def test_overload_gives_503(client, monkeypatch):
    monkeypatch.setattr(batcher, "MOST_WAITING", 1)
    response = client.post("/ask/batch", json={"questions": [QUESTION] * 2})
    assert (response.status_code, response.headers["retry-after"]) == (503, "1")
    assert client.post("/ask", json={"question": QUESTION}).status_code == 200


def test_an_edit_is_picked_up_without_a_restart(model_copy, model):
    with client_of(model_copy) as client:
        assert client.post("/ask", json={"question": QUESTION}).json()["total"] == 1
        kbqa.add(
            model_copy,
            [{"head": "Albert Einstein", "relation": model.ask(QUESTION).relation.id, "tail": "Paris"}],
        )
        assert client.post("/ask", json={"question": QUESTION}).json()["total"] == 2
