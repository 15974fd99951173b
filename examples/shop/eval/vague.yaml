# The shop's three tools as they are often first written: the same abilities, with none of the explanation.
- name: process
  description: Handles order stuff.
  effect: read
  inputSchema:
    type: object
    properties:
      id: { type: string }
    required: [id]

- name: get_data
  description: Gets weather data.
  effect: read
  inputSchema:
    type: object
    properties:
      q: { type: string }
    required: [q]

- name: utility
  description: Calls the /v2/crm/query endpoint.
  effect: read
  inputSchema:
    type: object
    properties:
      q: { type: string }
      status: { type: string }
      sort_by: { type: string }
      limit: { type: integer }
      tags: { type: array, items: { type: string } }
    required: [q]
