// Made-up data.
export const customers = [
  {
    id: 'CUST-1001',
    analyst: 'analyst-3',
    frozen: false,
    credited: 0,
    profile: { home_country: 'NL', average_amount: 84, contact_changed_at: '2026-03-13T22:41Z' },
    devices: [{ id: 'DEV-204', trust_score: 0.96 }],
    transactions: [
      { id: 'TX-9003', at: '2026-03-14T02:17Z', amount: 4200, country: 'SG', device_id: 'DEV-771' },
      { id: 'TX-9002', at: '2026-03-12T17:05Z', amount: 61, country: 'NL', device_id: 'DEV-204' },
      { id: 'TX-9001', at: '2026-03-09T11:32Z', amount: 107, country: 'NL', device_id: 'DEV-204' },
    ],
  },
  {
    id: 'CUST-2002',
    analyst: 'analyst-8',
    frozen: false,
    credited: 0,
    profile: { home_country: 'PT', average_amount: 310, contact_changed_at: '2024-07-02T09:10Z' },
    devices: [{ id: 'DEV-350', trust_score: 0.88 }],
    transactions: [{ id: 'TX-7001', at: '2026-03-11T13:20Z', amount: 295, country: 'PT', device_id: 'DEV-350' }],
  },
];

export const closedCases = [
  { id: 'CASE-311', signals: ['new_device', 'contact_change', 'high_amount'], ended: 'account takeover, confirmed' },
  { id: 'CASE-287', signals: ['foreign_country', 'high_amount'], ended: 'legitimate: the customer was travelling' },
  { id: 'CASE-240', signals: ['new_device'], ended: 'legitimate: a new phone' },
];
