"""The real settings, on a data folder of the test run's own.

PRIMER_TEST_DATABASE_URL and PRIMER_TEST_REDIS_URL put the same tests on PostgreSQL and Redis. Other PRIMER_ variables
are dropped, so that tests never touch a real install.
"""

import atexit
import os
import shutil
import tempfile

for name in [name for name in os.environ if name.startswith("PRIMER_") and not name.startswith("PRIMER_TEST_")]:
    del os.environ[name]
os.environ["PRIMER_DATA_DIR"] = tempfile.mkdtemp(prefix="primer-test-")
atexit.register(shutil.rmtree, os.environ["PRIMER_DATA_DIR"], ignore_errors=True)
os.environ["PRIMER_DATABASE_URL"] = os.environ.get("PRIMER_TEST_DATABASE_URL", "")
if redis_url := os.environ.get("PRIMER_TEST_REDIS_URL"):
    # Parallel test processes each get a Redis database.
    os.environ["PRIMER_REDIS_URL"] = f"{redis_url}/{os.environ.get('PYTEST_XDIST_WORKER', 'gw0').removeprefix('gw')}"
# Only a test that is marked `model` may download one.
os.environ["PRIMER_SEARCH_MODEL"] = ""
# Playwright runs an event loop on the tests' thread.
os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "1"

from primer_site.settings import *  # noqa: E402, F403
from primer_site.settings import CHANNEL_LAYERS, DATABASES, PRIMER_DATA_DIR  # noqa: E402

if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    DATABASES["default"]["TEST"] = {"NAME": str(PRIMER_DATA_DIR / "test.sqlite3")}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
if redis_url:
    # Redis shares its channels between its databases.
    CHANNEL_LAYERS["default"]["CONFIG"]["prefix"] = PRIMER_DATA_DIR.name
