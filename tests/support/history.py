"""Calls to the history routes."""


def get_history(caller, entity):
    return caller.http.get(f"/v1/entities/{entity}/history").raise_for_status().json()["history"]


def get_change_page(caller, subject="company", **params):
    return caller.http.get(f"/v1/{subject}/changes", params=params).raise_for_status().json()


def list_changes(caller, subject="company", **params):
    changes = get_change_page(caller, subject, **params)["changes"]
    return [(it["kind"], it["field"], it["old_value"], it["new_value"]) for it in changes]


def put_correction(caller, entity, field, value, **body):
    return caller.http.put(f"/v1/entities/{entity}/corrections/{field}", json={"value": value, **body})


def list_reviews(caller, **params):
    return caller.http.get("/v1/company/reviews", params=params).raise_for_status().json()["reviews"]


def change_employer(sandbox, person, **attributes):
    """Move the person to Quillmoor, with an address there unless `attributes` has another."""
    address = f"{person.work_email.partition('@')[0]}@quillmoor.example"
    new_job = {"employer": "Quillmoor", "employer_domain": "quillmoor.example", "work_email": address}
    sandbox.configure("fullenrich", repeats_free=False)  # Otherwise it replays its first result.
    return sandbox.set_person(person.index, **new_job | attributes)
