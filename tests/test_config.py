import pytest

from tagmemd import paths
from tagmemd.alerts import Alerts
from tagmemd.config import Config
from tagmemd.errors import Refusal


def test_a_change_keeps_the_users_comments(tmp_path):
    (tmp_path / "config.toml").write_text("# mine\nlibraryDir = 'D:\\记忆'\n", "utf-8")
    settings = Config(tmp_path).update({"snapshot": {"maxPinned": 3}})
    assert (settings.snapshot.max_pinned, settings.data_dir) == (3, "D:\\记忆")
    assert (tmp_path / "config.toml").read_text("utf-8").startswith("# mine\n")


@pytest.mark.parametrize(
    "patch", [{"prot": 1}, {"port": -1}, {"cards": {"tierDays": {"past": 99}}}, {"port": [None]}]
)
def test_a_bad_change_is_refused_and_not_saved(tmp_path, patch):
    with pytest.raises(Refusal, match="was not changed"):
        Config(tmp_path).update(patch)
    assert not (tmp_path / "config.toml").exists()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "gbk", "utf-16"])
def test_notepads_encodings_are_read(tmp_path, encoding):
    (tmp_path / "config.toml").write_bytes('agent = "助手"\r\n'.encode(encoding))
    assert Config(tmp_path).current.agent == "助手"


def test_the_last_good_settings_outlast_a_broken_file_and_a_restart(tmp_path):
    config = Config(tmp_path)
    config.update({"dataDir": "/somewhere"})
    config.path.write_text("dataDir = ", "utf-8")
    config.reload()
    for opened in (config, Config(tmp_path)):
        assert opened.current.data_dir == "/somewhere"
        assert opened.problem.code == "BAD_CONFIG"


def test_the_data_directory_is_found_by_the_plugins_rules(home, monkeypatch):
    assert paths.data_dir() == home / ".dsh" / "tag-memory"
    for variable, found in [
        ("DSH_HOME", "tag-memory"),
        ("DSH_TAG_MEMORY_SKILL_DIR", ""),
        ("DSH_TAG_MEMORY_DATA_DIR", ""),
    ]:
        monkeypatch.setenv(variable, str(home / variable))
        assert paths.data_dir(" ") == home / variable / found
    assert paths.data_dir("~/mine") == home / "mine"


def test_an_alert_is_raised_once_stays_dismissed_and_survives_a_restart(tmp_path):
    alerts, raised = Alerts(tmp_path / "alerts.json"), []
    alerts.raised.connect(raised.append)
    alerts.post("DISK", "90% full")
    alerts.post("DISK", "91% full")
    assert len(raised) == 1
    assert [alert.text for alert in Alerts(tmp_path / "alerts.json").active()] == ["91% full"]
    alerts.dismiss("DISK")
    alerts.post("DISK", "92% full")
    assert alerts.active() == []
    alerts.clear("DISK")
    alerts.post("DISK", "full again")
    assert len(raised) == 2


def test_a_windows_path_between_double_quotes_is_read_as_meant_or_explained(tmp_path):
    file = tmp_path / "config.toml"
    file.write_text('dataDir = "D:\\notes"\n[projects]\n"D:\\repos\\backend" = "shop"\n', "utf-8")
    config = Config(tmp_path)
    assert (config.current.data_dir, config.current.projects) == (r"D:\notes", {r"D:\repos\backend": "shop"})
    for path in (r"C:\Users\me", r"D:\memory"):
        file.write_text(f'dataDir = "{path}"\n', "utf-8")
        config.reload()
        assert "single quotes" in config.problem.text


@pytest.mark.parametrize("value", ["new", None])
def test_the_data_directory_can_be_changed_under_its_other_name(tmp_path, value):
    (tmp_path / "config.toml").write_text("libraryDir = 'old'\n", "utf-8")
    assert Config(tmp_path).update({"dataDir": value}).data_dir == (value or "")
