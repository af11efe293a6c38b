def test_a_refused_event_is_named_with_its_mistake(start):
    site, good = start(), {"reader": "r", "article": "a"}
    for bad, message in (
        ({"reader": 7}, "events[1].reader: must be text"),
        ({"time": "2030-03-01T15:00:00"}, "events[1].time: must have seconds and a time zone"),
    ):
        refused = site.get("/events", body={"events": [good, good | bad]})
        assert refused.status == 400 and message in refused.json()["error"]
