- id: rattish-check
  name: rattish check
  description: Find the mistakes in Rattish workflows.
  entry: rattish check
  language: python
  files: \.rattish$
  require_serial: true
- id: rattish-format
  name: rattish format
  description: Format Rattish workflows.
  entry: rattish format
  language: python
  files: \.rattish$
  require_serial: true
