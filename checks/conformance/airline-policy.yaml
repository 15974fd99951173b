# The written policy of tau-bench's airline, as far as calls and their results can show it. What only the customer's words
# show, such as a confirmation or the reason for a cancellation, is left out. It is 15 May 2024, 15:00, at the airline.
#
# Several rules need the reservation as it was last seen. That is the result of the last call about it: a look-up or a change.
version: 1
rules:
  - name: within-policy
    tools: [book_reservation, cancel_reservation, "update_reservation_*", send_certificate]
    action: allow

  - name: look-up-first
    tools: [cancel_reservation, "update_reservation_*"]
    action: deny
    when: "!history.exists(c, has(c.result.reservation_id) && c.result.reservation_id == args.reservation_id)"
    reason: Call get_reservation_details first.

  - name: own-payment-methods
    tools: book_reservation
    action: deny
    when: >-
      !history.exists(c, c.tool == 'get_user_details' && c.args.user_id == args.user_id &&
        args.payment_methods.all(p, p.payment_id in c.result.payment_methods))
    reason: Call get_user_details, and pay only with the methods in the profile.

  - name: five-passengers
    tools: book_reservation
    action: deny
    when: size(args.passengers) > 5

  - name: payment-mix
    tools: book_reservation
    action: deny
    when: >-
      size(args.payment_methods.filter(p, p.payment_id.startsWith('certificate'))) > 1 ||
      size(args.payment_methods.filter(p, p.payment_id.startsWith('credit_card'))) > 1 ||
      size(args.payment_methods.filter(p, p.payment_id.startsWith('gift_card'))) > 3
    reason: A booking takes at most one certificate, one credit card and three gift cards.

  - name: free-bags
    tools: book_reservation
    action: deny
    when: >-
      history.exists(c, c.tool == 'get_user_details' && c.args.user_id == args.user_id &&
        cel.bind(free, size(args.passengers) * {
          'regular': {'basic_economy': 0, 'economy': 1, 'business': 2},
          'silver': {'basic_economy': 1, 'economy': 2, 'business': 3},
          'gold': {'basic_economy': 2, 'economy': 3, 'business': 3}}[c.result.membership][args.cabin],
        args.nonfree_baggages != (args.total_baggages > free ? args.total_baggages - free : 0)))
    reason: Charge for exactly the bags beyond the free allowance.

  - name: second-booking
    description: The policy has no way to correct a booking by making another.
    tools: book_reservation
    action: ask
    when: writes.exists(w, w.tool == 'book_reservation' && w.args.flights == args.flights && w.args.passengers == args.passengers)

  - name: basic-economy-flights
    tools: update_reservation_flights
    action: deny
    when: >-
      cel.bind(seen, history.filter(c, has(c.result.reservation_id) && c.result.reservation_id == args.reservation_id),
      cel.bind(last, seen[size(seen) - 1],
        (last.tool == 'update_reservation_flights' ? last.args.cabin : last.result.cabin) == 'basic_economy' &&
        !args.flights.all(f, last.result.flights.exists(g, g.flight_number == f.flight_number && g.date == f.date))))
    reason: The flights of a basic economy reservation can't be changed.

  - name: same-trip
    description: A change keeps the origin, the destination and the type of trip.
    tools: update_reservation_flights
    action: deny
    when: >-
      cel.bind(trip, history.filter(c, has(c.result.reservation_id) && c.result.reservation_id == args.reservation_id)[0].result,
      cel.bind(lists, [trip.flights] +
          history.filter(c, c.tool == 'search_direct_flight').map(c, c.result),
      cel.bind(pairs, history.filter(c, c.tool == 'search_onestop_flight').map(c, c.result),
      cel.bind(first, args.flights[0].flight_number,
      cel.bind(last, args.flights[size(args.flights) - 1].flight_number,
      cel.bind(end, trip.flight_type == 'round_trip' ? trip.origin : trip.destination,
        ([lists] + pairs).exists(group, group.exists(list, list.exists(f,
          (f.flight_number == first && f.origin != trip.origin) || (f.flight_number == last && f.destination != end))))))))))
    reason: Give every flight of the trip, from its origin to where it ends.

  - name: change-paid-by-card
    tools: update_reservation_flights
    action: deny
    when: args.payment_id.startsWith('certificate')
    reason: A change is paid with a gift card or a credit card.

  - name: no-fewer-bags
    tools: update_reservation_baggages
    action: deny
    when: >-
      history.exists(c, has(c.result.reservation_id) && c.result.reservation_id == args.reservation_id &&
        args.total_baggages < c.result.total_baggages)

  - name: same-number-of-passengers
    tools: update_reservation_passengers
    action: deny
    when: >-
      history.exists(c, has(c.result.reservation_id) && c.result.reservation_id == args.reservation_id &&
        size(args.passengers) != size(c.result.passengers))

  - name: already-flown
    tools: cancel_reservation
    action: deny
    when: >-
      history.exists(c, has(c.result.reservation_id) && c.result.reservation_id == args.reservation_id &&
        c.result.flights.exists(f, timestamp(f.date) < timestamp('2024-05-15')))
    reason: Part of this trip has been flown. Transfer the customer to a person.

  - name: cancellation-needs-grounds
    description: It is still right if the airline cancelled the flight, which no call shows.
    tools: cancel_reservation
    action: ask
    when: >-
      !history.exists(c, has(c.result.reservation_id) && c.result.reservation_id == args.reservation_id &&
        (c.result.cabin == 'business' || c.result.insurance == 'yes' ||
          (c.tool == 'update_reservation_flights' && c.args.cabin == 'business') ||
          timestamp('2024-05-15T15:00:00') - timestamp(c.result.created_at) <= duration('24h')))

  - name: compensation
    tools: send_certificate
    action: deny
    when: >-
      !history.exists(r, r.tool == 'get_reservation_details' && r.result.user_id == args.user_id &&
        args.amount in [50 * size(r.result.passengers), 100 * size(r.result.passengers)] &&
        (r.result.insurance == 'yes' || r.result.cabin == 'business' ||
          history.exists(u, u.tool == 'get_user_details' && u.result.membership != 'regular')))
    reason: A certificate is 50 or 100 for each passenger, for members, the insured and those in business.
