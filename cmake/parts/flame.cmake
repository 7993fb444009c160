# What every flame graph carries inside it.
strata_embed(strata_core flame_script ${PROJECT_SOURCE_DIR}/web/flame/flame.js)
strata_embed(strata_core flame_style_sheet ${PROJECT_SOURCE_DIR}/web/flame/flame.css)
