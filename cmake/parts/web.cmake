# The page of `strata view` and `strata report`, bundled and built into the program.
find_program(node NAMES node nodejs REQUIRED)
set(web ${PROJECT_SOURCE_DIR}/web)
set(bundled ${generated}/web)
file(GLOB_RECURSE web_sources CONFIGURE_DEPENDS ${web}/src/*)

add_custom_command(
  OUTPUT ${bundled}/page.js ${bundled}/page.css ${bundled}/report.html
  COMMAND ${web}/install ${web}
  COMMAND ${node} ${web}/bundle.mjs ${bundled}
  DEPENDS ${web_sources} ${web}/bundle.mjs ${web}/package-lock.json ${web}/tsconfig.json
  COMMENT "Bundling the web page"
  VERBATIM)

strata_embed(strata page_html ${web}/src/page.html)
strata_embed(strata page_script ${bundled}/page.js)
strata_embed(strata page_style ${bundled}/page.css)
strata_embed(strata report_html ${bundled}/report.html)
