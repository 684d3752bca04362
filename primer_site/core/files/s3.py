"""Django's default storage on an S3-compatible store. It is imported only where PRIMER_S3_BUCKET is set."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from boto3.exceptions import Boto3Error
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from django.conf import settings
from storages.backends.s3 import S3Storage

from primer_site.core.files.storage import StorageAway

logger = logging.getLogger(__name__)


@contextmanager
def _failures_as_refusals() -> Iterator[None]:
    try:
        yield
    except (Boto3Error, BotoCoreError, ClientError) as error:
        logger.error("The S3 store failed: %s. Check it, and the PRIMER_S3_ settings.", error)
        raise StorageAway from error


class BucketStorage(S3Storage):
    def __init__(self) -> None:
        super().__init__(
            bucket_name=settings.PRIMER_S3_BUCKET,
            location=settings.PRIMER_S3_PREFIX,
            endpoint_url=settings.PRIMER_S3_URL or None,
            region_name=settings.PRIMER_S3_REGION or None,
            access_key=settings.PRIMER_S3_ACCESS_KEY or None,
            secret_key=settings.PRIMER_S3_SECRET_KEY or None,
            max_memory_size=8 * 2**20,
            client_config=Config(
                connect_timeout=5,
                read_timeout=30,
                retries={"mode": "standard", "total_max_attempts": 3},
                # Many stores other than Amazon's have no host for each bucket, and refuse its newer checksums.
                s3={"addressing_style": "path" if settings.PRIMER_S3_URL else "auto"},
                request_checksum_calculation="when_required",
                response_checksum_validation="when_required",
            ),
        )

    @_failures_as_refusals()
    def _open(self, name: str, mode: str = "rb") -> Any:
        file = super()._open(name, mode)
        # This downloads it now, so that a later read cannot fail.
        file.seek(0)
        return file

    _save = _failures_as_refusals()(S3Storage._save)
    delete = _failures_as_refusals()(S3Storage.delete)
    exists = _failures_as_refusals()(S3Storage.exists)
    listdir = _failures_as_refusals()(S3Storage.listdir)
    size = _failures_as_refusals()(S3Storage.size)
