from primer_site.core.api import Router

router = Router()
