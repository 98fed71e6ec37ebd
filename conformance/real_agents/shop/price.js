exports.total = function total(prices, isMember) {
  let sum = 0; // Revision 0.
  for (const price of prices) {
    sum += price;
  }
  if (isMember && sum >= 100) {
    return sum - 10;
  }
  return sum;
};
