from node.changes import audit_configuration


def test_a_change_of_configuration_is_audited_once_and_without_secrets(node):
    audit_configuration(node.node)
    audit_configuration(node.node)
    web = {"name": "web", "url": "https://archive.invalid/", "username": "node", "password": "hunter2"}
    node.reconfigure(study={"quiet_seconds": 5}, destinations=[web], broker_url="redis://:hunter2@localhost/0")
    audit_configuration(node.node)
    first, second = node.events("config.change")
    assert first.reason == "First start on this host." and "study.quiet_seconds" in second.reason
    assert (second.facts["was"]["study.quiet_seconds"], second.facts["now"]["study.quiet_seconds"]) == (0, 5)
    assert second.facts["now"]["destinations.web.url"] == web["url"] and "hunter2" not in second.details
