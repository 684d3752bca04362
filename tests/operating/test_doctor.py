from primer_site import doctor
from tests.support.stack import free_port


def test_it_names_each_provider_and_toolset_that_fails(lab, admin, shop):
    models = [{"name": "fake", "context_window": 4096}]
    dead = f"http://127.0.0.1:{free_port()}/v1"
    admin.create("providers/", id="dead", kind="openai_compatible", base_url=dead, models=models)
    admin.create("toolsets/", id="gone", kind="mcp_stdio", command="no-such-program")

    found = {finding.subject: finding for finding in doctor.examine() if finding.subject != "Sandbox"}

    assert {subject for subject, finding in found.items() if not finding.is_ok} == {"Provider dead", "Toolset gone"}
    assert {"Database", "Redis", "Workers", "Secret key", "Provider lab", "Toolset shop"} < found.keys()
    assert "no-such-program" in found["Toolset gone"].detail


def test_it_says_what_to_start_when_nothing_runs(primer):
    port = free_port()
    database = f"postgres://primer:hunter2hunter2@127.0.0.1:{port}/primer"
    said = primer("doctor", PRIMER_DATABASE_URL=database, PRIMER_REDIS_URL=f"redis://127.0.0.1:{port}", PATH="")

    assert said.returncode == 1
    assert all(fix in said.stdout for fix in ("Check PRIMER_DATABASE_URL", "Start Redis", "apt install bubblewrap"))
    assert "hunter2" not in said.stdout + said.stderr
