from agents.providers.http import close_session
from agents.providers.slots import free_abandoned_slots
from primer_site.core import worker

worker.sweeps.append(free_abandoned_slots)
worker.on_stop.append(close_session)
