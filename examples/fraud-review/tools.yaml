get_customer_profile:
  description: >-
    Return a customer's home country, average transaction amount, and when their contact details last changed.
    Use this when you start a review, to learn what is normal for the customer.
  effect: read
  stage: ENRICHMENT
  inputSchema:
    type: object
    properties:
      customer_id: &customer_id { type: string, description: A customer id such as CUST-1001. }
    required: [customer_id]

check_device_fingerprint:
  description: >-
    Return whether the customer has used a device before, and its trust score (higher is safer).
    Use this when a transaction names the device that it came from.
  effect: read
  stage: ENRICHMENT
  inputSchema:
    type: object
    properties:
      customer_id: *customer_id
      device_id: { type: string, description: A device id such as DEV-204. }
    required: [customer_id, device_id]

get_transaction_history:
  description: >-
    Return a customer's latest transactions, newest first.
    Use this when you need to compare a transaction with the ones before it.
  effect: read
  stage: ENRICHMENT
  inputSchema:
    type: object
    properties:
      customer_id: *customer_id
      limit: { type: integer, minimum: 1, maximum: 50, default: 10, description: How many to return. }
    required: [customer_id]

search_similar_cases:
  description: >-
    Return closed cases that share signals with this one, with the signals that overlap and how each case ended.
    Use this when you have gathered the signals and want precedent.
  effect: read
  stage: ANALYSIS
  inputSchema:
    type: object
    properties:
      signals:
        type: array
        description: The signals seen in this case.
        minItems: 1
        items: { type: string, enum: [new_device, foreign_country, high_amount, contact_change] }
    required: [signals]

freeze_account:
  description: >-
    Block all payments from a customer's account, and return its new state.
    Use this when the evidence points to an account takeover.
  effect: write
  stage: DECISION
  inputSchema:
    type: object
    properties:
      customer_id: *customer_id
      reason: { type: string, description: "The evidence, in one sentence, for the supervisor who decides." }
    required: [customer_id, reason]

credit_customer:
  description: >-
    Pay a provisional credit into a customer's account, and return its amount.
    Use this when fraud has left the customer short while the case is open.
  effect: write
  stage: DECISION
  inputSchema:
    type: object
    properties:
      customer_id: *customer_id
      amount: { type: number, exclusiveMinimum: 0, description: In euros. }
    required: [customer_id, amount]
