"""Finding transcripts."""

from support import transcripts as t
from support.folder import Folder

from memkb.transcripts import discover


def test_a_folder_gives_its_transcripts_in_order_and_a_named_file_is_always_taken(tmp_path):
    folder = Folder(tmp_path / "logs")
    for name in ("b.jsonl", "a.JSON", "a.meta.json", "sub/c.traj", "node_modules/d.json"):
        folder.write(name, "")
    named = folder.write("notes.txt", "")
    found = [path.name for path in discover.walk([folder.path, named])]
    assert found == ["a.JSON", "b.jsonl", "c.traj", "notes.txt"]


def test_pis_session_folders(home, tmp_path, monkeypatch):
    project = Folder(tmp_path / "app")
    monkeypatch.setenv("PI_CODING_AGENT_SESSION_DIR", str(tmp_path / "by-variable"))
    Folder(home).write(".pi/agent/settings.json", '{"sessionDir": "~/by-user"}')
    project.write(".pi/settings.json", '{"sessionDir": "by-project"}')
    folders = tmp_path / "by-variable", home / "by-user", project.path / "by-project"
    written = {Folder(folder).write("s.jsonl", t.pi(t.PODS)) for folder in folders}
    assert set(discover.usual_files(str(project.path))) == written
