version: 1
callers:
  analyst: { id: analyst-3 }
  colleague: { id: analyst-8 }
  sue: { id: supervisor-1, role: supervisor }
  sam: { id: supervisor-2, role: supervisor }

cases:
  - name: An analyst reads their own customer, and a colleague can't
    steps:
      - { caller: analyst, tool: get_customer_profile, args: &customer { customer_id: CUST-1001 }, expect: allow }
      - { caller: colleague, tool: get_customer_profile, args: *customer, expect: deny, rule: own-customers }

  - name: One supervisor and a colleague are not enough for a freeze
    caller: analyst
    tool: freeze_account
    args: &freeze { customer_id: CUST-1001, reason: A takeover. }
    approvers: [sue, colleague]
    expect: ask

  - name: Two supervisors are
    caller: analyst
    tool: freeze_account
    args: *freeze
    approvers: [sue, sam]
    expect: allow

  - name: A credit comes after a look at the transactions, and a large one asks
    caller: analyst
    steps:
      - { tool: credit_customer, args: &small { customer_id: CUST-1001, amount: 200 }, expect: deny }
      - { tool: get_transaction_history, args: *customer }
      - { tool: credit_customer, args: *small, expect: allow }
      - { tool: credit_customer, args: { customer_id: CUST-1001, amount: 201 }, expect: ask, rule: large-credits }

  - name: Small credits ask once they add up to more than 500 in a day
    caller: analyst
    steps:
      - { tool: get_transaction_history, args: *customer }
      - { tool: credit_customer, args: *small }
      - { tool: credit_customer, args: *small }
      - { tool: credit_customer, args: *small, expect: ask, rule: daily-credits }
      - { tool: credit_customer, args: *small, after: 25h, expect: allow }

  - name: The sixth search in a minute must wait
    caller: analyst
    steps:
      - &search { tool: search_similar_cases, args: { signals: [new_device] } }
      - *search
      - *search
      - *search
      - *search
      - { tool: search_similar_cases, args: { signals: [new_device] }, expect: limit }
