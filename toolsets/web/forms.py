from primer_site.core.forms import DefinitionForm
from toolsets.web.models import AllowedHost


class AllowedHostForm(DefinitionForm):
    class Meta:
        model = AllowedHost
        fields = ["host", "description"]
