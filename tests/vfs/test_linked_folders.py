import pytest

from openlore.base.config.file_rules import FileRules
from openlore.vfs.folder import FolderSource


@pytest.mark.parametrize("swapped", ["site", "site/docs", "site/docs/teams", "site/docs/teams/a"])
def test_a_subtree_is_gone_once_any_folder_on_its_way_becomes_a_link(tmp_path, swapped):
    (tmp_path / "site/docs/teams/a").mkdir(parents=True)
    source = FolderSource(str(tmp_path / "site/docs"), FileRules(), "teams/a")
    source.stat("")

    (tmp_path / swapped).rename(tmp_path / "elsewhere")
    (tmp_path / swapped).symlink_to(tmp_path / "elsewhere")

    with pytest.raises(FileNotFoundError):
        source.stat("")
