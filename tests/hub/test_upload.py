import pytest

from bertcls.errors import UserError
from bertcls.hub.upload import check_access
from tests.hub import stand_in
from tests.hub.stand_in import Repo

hub, notes = stand_in.hub, stand_in.notes


@pytest.mark.parametrize("public", [False, True])
def test_a_new_repository_is_private_unless_asked(hub, public):
    assert check_access("news", public=public) == "ada/news"
    assert hub.repos["ada/news"].private is not public


def test_a_private_repository_stays_private(hub, notes):
    hub.repos["ada/news"] = Repo(private=True)
    assert check_access("ada/news", public=True) == "ada/news"
    assert hub.repos["ada/news"].private
    assert "stays private" in notes.text


@pytest.mark.parametrize("exists", [False, True])
@pytest.mark.parametrize("repo_id", ["ada/news", "stranger/news"])
def test_the_right_to_read_is_not_enough(hub, repo_id, exists):
    if exists:
        hub.repos[repo_id] = Repo()
    with pytest.raises(UserError, match="may not write there"):
        check_access(repo_id, public=True, token=hub.read_token if repo_id == "ada/news" else hub.token)


@pytest.mark.parametrize("token", ["hf_wrong", "hf_wrong\nline", "hf_wrong…"])
def test_a_bad_token_is_refused_and_not_quoted(hub, token):
    with pytest.raises(UserError, match="hf auth login") as caught:
        check_access("news", token=token)
    assert "hf_wrong" not in str(caught.value)
    assert not hub.repos


def test_the_token_of_a_login_serves_when_no_other_is_set(hub, monkeypatch, tmp_path):
    monkeypatch.delenv("HF_TOKEN")
    with pytest.raises(UserError, match="none is set"):
        check_access("news")
    (tmp_path / "hf_home").mkdir(exist_ok=True)
    (tmp_path / "hf_home" / "token").write_text(hub.token)
    assert check_access("news") == "ada/news"


@pytest.mark.parametrize("name", ["", "my model", "a/b/c"])
def test_a_bad_name_is_refused_without_a_request(hub, name):
    with pytest.raises(UserError, match="OWNER/NAME"):
        check_access(name)
    assert not hub.requests
