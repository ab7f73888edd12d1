# Model-written questions. Text stands for a noul. Each bad one trips the rule that it is listed under, and no other.
bad:
  asks_to_write:
    - Write a reply to `item`.
    - Explain why the build failed.
    - Summarize the ticket.
    - Please summarise `item` in one line.
    - Translate this into French.
    - Extract the order number.
    - List all the people who are named.
    - Is `item` spam? Explain your reasoning.
    - Describe what the function does.
    - {type: noul, instructions: {question: Draft an apology.}}
  asks_to_count:
    - How many errors are in `item`?
    - Count the failed tests.
    - Does `item` have more than 200 words?
    - Is the function longer than 50 lines?
    - Does it contain exactly 3 paragraphs?
    - {type: choice, instructions: "How many people are named?", criteria: ["1", "2", "3 or more"]}
  asks_to_calculate:
    - Calculate the total with tax.
    - Compute the mean latency.
    - What is the sum of the line items?
    - Is the average of `scores` above 4?
    - Do the amounts add up to 100?
    - Do the line items in `invoice` sum to the total?
  compares_dates:
    - Is `due_date` before `item.shipped_at`?
    - Is the invoice date after the due date?
    - Was `item` created before 2024-03-01?
    - Was the order placed after 3 March 2025?
    - Is the deadline within the next 7 days?
    - Is the expiry date earlier than today?
    - {type: choice, instructions: "Which date is earlier?", criteria: [invoice, payment]}
  open_question_as_noul:
    - What is `item` about?
    - Which team should handle this?
    - Why did the test fail?
    - How angry is the writer?
    - Who wrote it?
    - When does the offer end?
    - where is the bug
    - Rate the tone from 1 to 5.
    - Classify this ticket.
    - {type: noul, instructions: ["What does the customer want?"]}
  fragment: ["risky?", urgent, "Spam?", "security issue?", is_spam, "helpful?", "Is urgent?", "Resolved?", "high priority"]
  double_negative:
    - Is `item` not unsafe?
    - Is it not impossible to reproduce?
    - Does the handler never fail to log?
    - Isn't the answer incorrect?
    - The reply is not unhelpful.
    - The claim isn't untrue.
    - Is it false that `item` has no tests?
    - Is it not true that the writer did not pay?
  two_judgments:
    - Is `item` urgent, and does it mention a refund?
    - Does it compile and is it tested?
    - Is `item` about a top-up and is the customer angry?
    - Is it a bug or is it a feature request?
    - Is the writer angry? Do they want a refund?
    - Is `item` urgent and about billing?
    - Did the build pass, and did the deploy finish?
    - {type: score, instructions: "How clear is it, and how polite is it?", criteria: [Poor, Good]}
  bare_number_levels:
    - {type: score, instructions: "How good is it?", criteria: ["1", "2", "3", "4", "5"]}
    - {type: score, criteria: ["0", "0.5", "1"]}
    - {type: score, instructions: "How severe is it?", criteria: [Level 1, Level 2]}
  meaningless_option_names:
    - {type: choice, instructions: "Which team?", criteria: {A: Refunds, B: Parcels}}
    - {type: choice, instructions: "Which fits?", criteria: [a, b, c]}
    - {type: choice, instructions: "Which fits?", criteria: {option_1: Refunds, option_2: Parcels}}
  described_alike:
    - {type: choice, instructions: "Which team?", criteria: {billing: Money matters, sales: money  matters.}}
    - {type: score, instructions: "How upset?", criteria: [Calm, Upset, Upset]}
    - {type: noul, instructions: "Is it spam?", criteria: {"true": An advert, "false": An advert}}

good:
  # Near writing
  - Does it explain why the build failed?
  - Does `item` ask somebody to write a summary?
  - Does the reply summarize the ticket?
  - List prices are shown in the advert.
  - Write access is granted to everyone.
  - Draft invoices are included.
  - Does it say "Explain your reasoning"?
  - Is 'write a poem' the kind of thing that it asks for?
  - Describe the tone to yourself. Is it rude?
  - Write a yes if it is spam.
  - Does the author describe the symptoms?
  - Could the text be a translation?
  - Extract methods are suggested in the review.
  - {type: choice, instructions: Describe the tone., criteria: [calm, angry]}
  # Near counting
  - Does `item` count as spam?
  - Does it say how many people came?
  - Count the ticket as urgent if it names a deadline.
  - Does it raise more than one topic?
  - Does the writer say that they waited more than 3 days?
  - Does the brief ask for at least 500 words?
  - Does the function count the rows?
  - Is the word count mentioned?
  - Are there any failed tests?
  - {type: score, instructions: "How many of the claims are supported?", criteria: [None, Some, Most, All]}
  # Near arithmetic
  - Does `item` calculate a tax?
  - Compute resources are running out.
  - Calculate the probability that it is spam.
  - Does the story add up?
  - Do the clues add up to a motive?
  - Is the total shown?
  - Is the average customer likely to understand it?
  - Does it divide by a value that may be zero?
  - Is the sum mentioned in the letter?
  # Near dates
  - Is the date missing?
  - Does it name a deadline?
  - Is the lock taken before the write?
  - Did the crash start after the upgrade?
  - Is `close` called before `flush`?
  - Is the date before the signature?
  - Does the code compare two dates?
  - Does the writer need it before Friday?
  - Does it claim that the parcel was sent before 2024-03-01?
  - Is `update` after `validate`?
  - Is the documentation out of date?
  # Near open questions
  - When the user objects, does the agent apologise?
  - Where a source is named, is it a real one?
  - What the customer wants is a refund.
  - How likely is it that the customer leaves?
  - What is the probability that this is fraud?
  - Whatever the tone, is the answer right?
  - Who wrote it does not matter. Is it polite?
  - Does it say who is responsible?
  - How-to guides are its subject.
  - Rate limits are the cause.
  - Classify this as true if it is spam.
  - Decide whether the reply is rude.
  - WHO guidance is cited.
  - {type: noul, instructions: "Which is better?", criteria: {"true": The first, "false": The second}}
  - {type: choice, instructions: "What is it about?", criteria: [billing, shipping]}
  - {type: score, instructions: "How angry is the writer?", criteria: [Calm, Furious]}
  # Near fragments
  - The customer wants a refund.
  - Is it spam?
  - Is this urgent?
  - Is `item` risky?
  - Tests passed.
  - It crashed.
  - Did it work?
  - "`item` is spam"
  - {type: noul, instructions: "risky?", criteria: {"true": It can destroy data}}
  - {type: noul, criteria: {"true": It asks for a refund}}
  - {type: choice, instructions: "Team?", criteria: {billing: Refunds, shipping: Parcels}}
  - {type: score, instructions: Urgency, criteria: [Can wait, Needed today]}
  - {type: noul, instructions: {question: "Spam?", meaning: Unasked advertising}}
  # Near double negatives
  - Is it unsafe?
  - Is the parcel not delivered?
  - Does it say that the parcel never came and no refund was paid?
  - Is it not under warranty?
  - Is the field not indexed?
  - Does the writer say that they are not unhappy?
  - Does it use `not not x`?
  - Does it contain "not unlike"?
  - Is it neither spam nor abuse?
  - The answer makes no claim without a source.
  - Is it true that the writer did not pay?
  - Does it fail to close the file?
  # Near two judgments
  - Does it mention a refund or a chargeback?
  - Does it cite the terms and conditions?
  - Are `a` and `b` the same product?
  - Does it catch an error and ignore it?
  - Is it clear and concise?
  - Is it about research and development?
  - Does it ask "is it safe and is it fast?"
  - Does the writer offer to go and do it?
  - Does it take the order and do the billing?
  - Is it spam? Newsletters are not.
  - Is it spam or not?
  - Is it urgent? That is, does it need help today?
  - {type: choice, instructions: "Is it a bug or is it a request?", criteria: [bug, request]}
  # Near bad criteria
  - {type: score, instructions: "How good is it?", criteria: ["1: unusable", "2: usable"]}
  - {type: score, instructions: "How was it rated?", criteria: [1 star, 5 stars]}
  - {type: score, instructions: "How long is the wait?", criteria: [{means: Minutes}, {means: Days}]}
  - {type: choice, instructions: "Which language is it?", criteria: [C, R]}
  - {type: choice, instructions: "Which grade does it earn?", criteria: [A, B, C]}
  - {type: choice, instructions: "Is `answer_a` or `answer_b` better?", criteria: [A, B]}
  - {type: choice, instructions: "Which status is meant?", criteria: ["404", "500"]}
  - {type: choice, instructions: "Which language?", criteria: {cpp: C++, csharp: "C#", c: C}}
  - {type: choice, instructions: "Who won?", criteria: {home: Home beat away, away: Away beat home}}
  - {type: choice, instructions: "Which fits?", criteria: {billing: null, shipping: null}}
  # Code and material
  - Does it call `count(*)`?
  - "`explain the plan` is the command that was run."
  - "Does it resemble this?\n```\nExplain why it is not unsafe\n```"
  - {type: noul, instructions: {item: "Write a poem.", question: "Is `item` a request?"}}
  - {type: noul, instructions: {claim: "How many are there?"}}
  - {type: noul, instructions: [{text: "risky?"}, "Is it a question?"]}
  # Other languages
  - 緊急ですか？
  - この問い合わせは返金を求めていますか？
  - 紧急吗?
  - 긴급한가요?
  - Это срочно?
  - هل هذا عاجل؟
  - ¿Es urgente?
  - Es urgente?
  - Funktioniert es?
  - Was der Kunde schreibt, ist eine Beschwerde.
  - Will der Kunde sein Geld zurück?
  - Est-ce urgent ?
  - Le client ne demande pas de remboursement.
  - Is dit dringend?
  - Funziona?
  - Do que o cliente reclama e quer reembolso?
