from django.urls import path

from primer_site.console.jobs import JobViewSet
from primer_site.console.usage.api import UsageViewSet
from primer_site.core.accounts.api import AuditViewSet, Me, TokenViewSet, UserViewSet
from primer_site.core.api.base import Router

router = Router()
router.register("users", UserViewSet)
router.register("tokens", TokenViewSet)
router.register("audit", AuditViewSet)
router.register("jobs", JobViewSet)
router.register("usage", UsageViewSet, "usage")
router.add_view(path("me/", Me.as_view(), name="me"))
