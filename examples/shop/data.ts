// Made-up data.
export const orders = [
  { id: 'A-1042', status: 'shipped', destination: 'Lisbon', arrives: '2026-05-18' },
  { id: 'A-1043', status: 'packing', destination: 'Oslo', arrives: '2026-05-22' },
];

export const weather = [
  { city: 'Lisbon', sky: 'sunny', celsius: 24 },
  { city: 'Oslo', sky: 'rain', celsius: 11 },
];

export const contacts = [
  { name: 'Ines Duarte', company: 'Tejo Bikes', status: 'active', tags: ['wholesale'], last_contact: '2026-05-02' },
  { name: 'Bruno Reis', company: 'Tejo Bikes', status: 'inactive', tags: ['wholesale'], last_contact: '2025-11-20' },
  { name: 'Kari Moen', company: 'Fjord Sport', status: 'lead', tags: ['retail', 'vip'], last_contact: '2026-04-11' },
];
