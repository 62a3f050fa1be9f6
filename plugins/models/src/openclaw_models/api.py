"""What other plugins may use of this one."""

from openclaw import lazy_imports

with lazy_imports(export=True):
    from openclaw_models.contract import MODELS as MODELS
    from openclaw_models.contract import Models as Models
    from openclaw_models.contract import NoModel as NoModel
    from openclaw_models.keys import add_credential as add_credential
    from openclaw_models.keys import api_keys as api_keys
    from openclaw_models.keys import chat_presets as chat_presets
    from openclaw_models.small.prompt import small_model_tools as small_model_tools
