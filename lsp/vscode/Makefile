# The VS Code extension. Needs Node.js 26; `test-editor` also needs Chromium and the Kerberos headers (libkrb5-dev).
ROOT := $(abspath ../..)
TOOLS := $(ROOT)/.tools
CODE_SERVER := $(TOOLS)/code-server/node_modules/.bin/code-server
MERMAID := $(TOOLS)/mermaid/node_modules/mermaid/dist/mermaid.min.js
RATTISH ?= $(ROOT)/.venv/bin/rattish
INSTALLED := node_modules/.package-lock.json

.PHONY: package check test-editor mermaid

# vsce wants the licence in this folder. A copy that stayed would get into the Python sdist.
package: $(INSTALLED)
	npm run --silent build
	trap 'rm LICENSE' EXIT; cp $(ROOT)/LICENSE LICENSE && \
		npx vsce package --no-dependencies --allow-missing-repository --out rattish.vsix

check: $(INSTALLED)
	npm run --silent check

test-editor: package $(CODE_SERVER)
	CODE_SERVER=$(CODE_SERVER) RATTISH=$(RATTISH) SCREENSHOTS=$(TOOLS)/screenshots npm run --silent test:editor

# The renderer that the tests of `rattish graph --format mermaid` use.
mermaid: $(MERMAID)

$(INSTALLED): package-lock.json
	npm ci

# Later releases of code-server don't install under Node.js 26. Its native modules build on Node's own headers.
$(CODE_SERVER):
	mkdir -p $(TOOLS)/code-server
	cd $(TOOLS)/code-server && FORCE_NODE_VERSION=26 npm_config_nodedir="$$(node -p 'path.resolve(process.execPath, "../..")')" \
		npm install --prefix . --no-audit --no-fund code-server@4.139.1

$(MERMAID):
	npm install --prefix $(TOOLS)/mermaid --ignore-scripts --no-audit --no-fund mermaid@13
