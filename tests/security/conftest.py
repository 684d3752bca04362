import pytest

from primer_site.core.models import Worker
from tests.support.full_install import FullInstall
from tests.support.listeners import Listener


@pytest.fixture
def full(lab, admin, operator, member, nobody, tmp_path):
    with Listener() as listener:
        yield FullInstall(lab, admin, operator, member, nobody, listener, tmp_path)
    Worker.objects.filter(host="elsewhere").delete()
