"""A rule that a person wrote is given a trigger."""


def test_the_result_names_the_risk_that_the_revision_is_stored_with(shop):
    shop.write("kb/lessons/docker.md", "# Docker needs root\n\nRun `sudo docker ps`.\n")
    [result] = shop.kb.teach([{"rule": "docker", "trigger": {"program": "docker"}}])["lessons"]
    [proposal] = shop.kb.lessons("proposed")["lessons"]
    assert result["risk"] == proposal["risk"] != ""
