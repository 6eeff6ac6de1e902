from tests.support.trails import fill, tamper


def test_a_cut_or_a_rewritten_verdict_shows_without_a_full_check(site):
    client = site.client("compliance")
    assert "not been verified" in client.get("/chain").text
    fill(site.database, 3)
    tamper(site.database, "DELETE FROM audit_events WHERE id > 5")
    assert "Event 6 and those after it" in client.get("/chain").text

    client.submit("/chain")
    with site.app.state.check.running:
        tamper(site.database, "UPDATE audit_events SET outcome = 'success', reason = NULL WHERE id = 6")
    assert "The signature of event 6 is wrong." in client.get("/chain").text
